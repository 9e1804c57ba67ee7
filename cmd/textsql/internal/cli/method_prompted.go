package cli

import (
	"os"

	"textsql/labels"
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
		implied:  withoutSeeds,
	}
	methods["transpile"] = method{
		summary:  "a language model writes one dialect, which is translated",
		defaults: func() predict.MethodOptions { return prompted.DefaultTranspileOptions() },
		extends:  "dialect",
		implied:  withoutSeeds,
	}
}

// withoutSeeds makes a template that is named give the prompt that labels writes with it, unless demonstrations are asked for.
func withoutSeeds(given map[string]string) []string {
	if given["template"] == "" || given["pool"] != "" || given["k"] != "" {
		return nil
	}
	// A pipe can be read only once.
	if info, err := os.Stat(given["template"]); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	// A template that cannot be read is reported when the method opens.
	if template, _, err := labels.LoadTemplate(given["template"]); err != nil || !template.Has("demonstrations") {
		return nil
	}
	return []string{"--k=0"}
}
