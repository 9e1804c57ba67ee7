package jolt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"textsql/dataset"
	"textsql/labels"
	"textsql/predict"
)

func TestAModelRemembersItsPrompt(t *testing.T) {
	source, options := petSource(t), tinyOptions(t, 1)
	options.TemplateName = filepath.Join(t.TempDir(), "prompt.txt")
	if err := os.WriteFile(options.TemplateName, []byte("{schema}\nAsked: {question}"), 0o666); err != nil {
		t.Fatal(err)
	}
	options.SchemaFormat, options.Values, options.System, options.NoEvidence = labels.OmniSQL, labels.QuestionValues, "Be brief.", true
	mustTrain(t, options, source)
	if err := os.Remove(options.TemplateName); err != nil {
		t.Fatal(err)
	}
	example := dataset.Example{DatabaseID: "pets", Question: "age", Evidence: "a hint"}
	request := must(predict.Requests(t.Context(), source.Catalog, dataset.SQLite, []dataset.Example{example}, predict.RequestOptions{}))[0]
	for given, want := range map[labels.Layout]string{
		{}:                         "age number -- example: [3]",
		{NoValues: true}:           "age number<|endoftext|>",
		{SchemaFormat: labels.DDL}: "age INT -- e.g. 3",
	} {
		prediction := DefaultPredictOptions()
		prediction.Model, prediction.Hardware, prediction.Layout = options.Out, options.Hardware, given
		method := must(Open(t.Context(), prediction, dataset.SQLite))
		defer method.Close()
		question := must(method.encoder.Question(linkAndWrite, must(method.block(t.Context(), request)), example))
		// The markers are to see the question, so it is part of the context.
		context := method.encoder.Tokenizer.Decode(question.IDs[:question.Schema.End], false)
		if !strings.Contains(context, "system\nBe brief.") || !strings.HasSuffix(context, "Asked: age") || !strings.Contains(context, want) {
			t.Errorf("with %+v the prompt is\n%s", given, context)
		}
		if given == (labels.Layout{}) && method.encoder.Layout().Values != labels.QuestionValues {
			t.Error("the choice of values is forgotten")
		}
	}
	options.Causal, options.TemplateName, options.Out = true, "dialect-sql", t.TempDir()
	if _, err := Train(t.Context(), options, source); err == nil || !strings.Contains(err.Error(), "{question} before {schema}") {
		t.Errorf("got %v for markers that cannot see the question", err)
	}
}
