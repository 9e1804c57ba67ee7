package train_test

import (
	"fmt"
	"log"

	"textsql/train"
)

// A trainer's options start from a preset. Check finds mistakes before any model is loaded.
func ExampleOptions_Check() {
	preset, err := train.SchemalessPreset("default")
	if err != nil {
		log.Fatal(err)
	}
	options := preset.Options
	options.Out, options.Hardware.Device = "shop-model", "gpu"
	fmt.Println(options.Check())
	options.Hardware.Device = "cuda"
	fmt.Println(options.Check())
	// Output:
	// unknown device "gpu": use auto, cpu, cuda or cuda:N
	// <nil>
}
