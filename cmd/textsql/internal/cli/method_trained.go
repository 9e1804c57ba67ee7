package cli

import (
	"textsql/methods/jolt"
	"textsql/methods/schemaless"
	"textsql/predict"
)

func init() {
	methods["jolt"] = method{
		summary:  "links the schema, prunes it and writes SQL, with a model from `train jolt`",
		defaults: func() predict.MethodOptions { return new(jolt.DefaultPredictOptions()) },
	}
	methods["schemaless"] = method{
		summary:  "a T5 from `train schemaless`, which sees only the question",
		defaults: func() predict.MethodOptions { return new(schemaless.DefaultPredictOptions()) },
	}
}
