package cli

import (
	"textsql/methods/prompted"
	"textsql/predict"
)

func init() {
	methods["dialect"] = method{
		summary:  "a language model writes SQLAlchemy code, which is compiled for the engine (Dialect-SQL)",
		defaults: func() predict.MethodOptions { return prompted.DefaultOptions() },
	}
	methods["direct"] = method{
		summary:  "a language model writes the engine's SQL",
		defaults: func() predict.MethodOptions { return prompted.DefaultDirectOptions() },
		extends:  "dialect",
	}
	methods["transpile"] = method{
		summary:  "a language model writes one dialect, which is translated",
		defaults: func() predict.MethodOptions { return prompted.DefaultTranspileOptions() },
		extends:  "dialect",
	}
}
