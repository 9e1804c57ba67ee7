package reports_test

import (
	"log"
	"os"

	"textsql/reports"
)

// Entries usually come from reports.Entries(runs...), with runs from evaluate.ReadRuns.
func ExampleTableSpec_Build() {
	result := func(system, seed string, ex float64) *reports.Entry {
		return &reports.Entry{Labels: map[string]string{"system": system, "seed": seed}, Values: map[string]float64{"ex": ex}}
	}
	entries := []*reports.Entry{result("full", "1", 81), result("full", "2", 83), result("ablated", "1", 77), result("ablated", "2", 78)}
	table, err := reports.TableSpec{Metrics: reports.List{"ex"}}.Build(entries)
	if err != nil {
		log.Fatal(err)
	}
	if err := table.WriteMarkdown(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// | System  |             EX |
	// | ------- | -------------: |
	// | full    | **82.0** ± 1.4 |
	// | ablated |     77.5 ± 0.7 |
	//
	// Mean ± standard deviation over 2 seeds.
}
