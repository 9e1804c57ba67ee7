package evaluate_test

import (
	"context"
	"fmt"
	"log"

	"textsql/engine"
	"textsql/evaluate"
)

func ExampleJudge() {
	ctx := context.Background()
	database, err := engine.BuildSQLite(ctx, "CREATE TABLE pet(name, age); INSERT INTO pet VALUES ('Rex', 3), ('Tom', 5)")
	if err != nil {
		log.Fatal(err)
	}
	defer database.Close()
	gold, err := evaluate.Judge{Rule: evaluate.Strict}.Gold(ctx, database, "SELECT name FROM pet ORDER BY age")
	if err != nil {
		log.Fatal(err)
	}
	for _, sql := range []string{"SELECT name FROM pet ORDER BY age DESC", "DELETE FROM pet"} {
		outcome, err := gold.Check(ctx, database, sql)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(outcome.Verdict)
	}
	// Output:
	// mismatch
	// refused
}
