package reports

import (
	"slices"
)

func mapped[In, Out any](inputs []In, convert func(In) Out) []Out {
	outputs := make([]Out, len(inputs))
	for i, input := range inputs {
		outputs[i] = convert(input)
	}
	return outputs
}

func distinct[T comparable](values []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}

// groupBy partitions values by key, in the order of the keys' first use.
func groupBy[T any, Key comparable](values []T, key func(T) Key) [][]T {
	var groups [][]T
	places := map[Key]int{}
	for _, value := range values {
		place, found := places[key(value)]
		if !found {
			place, places[key(value)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], value)
	}
	return groups
}

func reversed[T any](values []T) []T {
	values = slices.Clone(values)
	slices.Reverse(values)
	return values
}

func names[T ~string](values []T) []string {
	return mapped(values, func(value T) string { return string(value) })
}
