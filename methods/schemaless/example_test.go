package schemaless_test

import (
	"fmt"
	"log"

	"textsql/methods/schemaless"
)

// A trainer's options start from a preset. Check finds mistakes before any model is loaded.
func ExampleTrainOptions_Check() {
	options, err := schemaless.Preset("default")
	if err != nil {
		log.Fatal(err)
	}
	options.Out, options.Hardware.Device = "shop-model", "gpu"
	fmt.Println(options.Check())
	options.Hardware.Device = "cuda"
	fmt.Println(options.Check())
	// Output:
	// unknown device "gpu": use auto, cpu, cuda or cuda:N
	// <nil>
}
