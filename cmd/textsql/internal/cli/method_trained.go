package cli

import (
	"textsql/methods/jolt"
	"textsql/methods/schemaless"
	"textsql/predict"
)

func init() {
	methods["jolt"] = declaredMethod("links the schema, prunes it and writes SQL, with a model from `train jolt`",
		func() predict.MethodOptions { return new(jolt.DefaultPredictOptions()) })
	methods["schemaless"] = declaredMethod("a T5 from `train schemaless`, which sees only the question",
		func() predict.MethodOptions { return new(schemaless.DefaultPredictOptions()) })
}
