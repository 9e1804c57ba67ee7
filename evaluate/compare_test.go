package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/combin"

	"textsql/dataset"
	"textsql/engine"
)

func resultOf(rows []row) *engine.Result {
	return &engine.Result{Columns: make([]string, len(rows[0])), Rows: rows}
}

func generate(height, width int, cell func(i, j int) dataset.Value) []row {
	rows := make([]row, height)
	for i := range rows {
		for j := range width {
			rows[i] = append(rows[i], cell(i, j))
		}
	}
	return rows
}

func permuted(rows []row, rowOrder, columnOrder []int) []row {
	return generate(len(rowOrder), len(columnOrder), func(i, j int) dataset.Value { return rows[rowOrder[i]][columnOrder[j]] })
}

// bruteForce tries every order of the columns and of the gold's rows.
func bruteForce(expected expectation, predicted []row, tolerance float64) bool {
	var goldGroup, predictedGroup []int
	for number, group := range expected.groups {
		goldGroup = append(goldGroup, slices.Repeat([]int{number}, int(group.size))...)
		predictedGroup = append(predictedGroup, slices.Repeat([]int{number}, int(group.take))...)
	}
	width := len(predicted[0])
	for _, rowOrder := range combin.Permutations(len(expected.rows), len(predicted)) {
		if !slices.EqualFunc(rowOrder, predictedGroup, func(row, group int) bool { return goldGroup[row] == group }) {
			continue
		}
		for _, columnOrder := range combin.Permutations(width, width) {
			if sameList(permuted(expected.rows, rowOrder, columnOrder), predicted, tolerance) {
				return true
			}
		}
	}
	return false
}

func TestMatcherAgreesWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Neighbours among the numbers are equal within the tolerance, and others are not.
	values := []dataset.Value{int64(1), 1 + 0.7*Tolerance, 1 + 1.4*Tolerance, 1 + 2.1*Tolerance, nil, 1.0, single(1.0000002), 0.0, 0x1p-54, "1", []byte("1")}
	outcomes := map[bool]int{}
	for range 4000 {
		height, width, kinds := 1+random.IntN(5), 1+random.IntN(4), 2+random.IntN(len(values)-1)
		draw := func(int, int) dataset.Value { return values[random.IntN(kinds)] }
		expected := expectation{rows: generate(height, width, draw)}
		var taken []int
		for start := 0; start < height; {
			size := 1 + random.IntN(height-start)
			take := max(1, size-random.IntN(2))
			for _, offset := range random.Perm(size)[:take] {
				taken = append(taken, start+offset)
			}
			expected.groups = append(expected.groups, group{int32(size), int32(take)})
			start += size
		}
		predicted := permuted(expected.rows, taken, random.Perm(width))
		for range random.IntN(4) {
			predicted[random.IntN(len(predicted))][random.IntN(width)] = draw(0, 0)
		}
		tolerance := Tolerance * float64(random.IntN(2))
		want := bruteForce(expected, predicted, tolerance)
		outcomes[want]++
		if got := newMatcher(expected, predicted, width, tolerance).matchesPermuted(); got != want {
			t.Fatalf("%v against %v within %v: got %v", predicted, expected, tolerance, got)
		}

		within := func(a, b []row) bool {
			return !slices.ContainsFunc(a, func(x row) bool {
				return !slices.ContainsFunc(b, func(y row) bool { return sameRow(x, y, tolerance) })
			})
		}
		want = within(expected.rows, predicted) && within(predicted, expected.rows)
		if got := newMatcher(anyOrder(expected.rows), predicted, width, tolerance).sameSets(); got != want {
			t.Fatalf("as sets, %v against %v within %v: got %v", predicted, expected.rows, tolerance, got)
		}
	}
	if outcomes[true] < 500 || outcomes[false] < 500 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

// Columns are vertices and rows are edges, so all columns and all rows look alike.
func rings(vertices, length int) []row {
	return generate(vertices, vertices, func(edge, vertex int) dataset.Value {
		return int64(fraction(vertex == edge || vertex == edge/length*length+(edge+1)%length))
	})
}

func TestWideResultsAreSettledWithinTheSearchLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	shuffled := func(rows []row) []row { return permuted(rows, random.Perm(len(rows)), random.Perm(len(rows[0]))) }
	bits := generate(200, 300, func(int, int) dataset.Value { return random.Int64N(2) })
	blank := generate(50, 500, func(i, j int) dataset.Value { return int64(i * (j / 499)) })
	for name, test := range map[string]struct {
		gold, predicted []row
		want            bool
	}{
		"random bits":     {bits, shuffled(bits), true},
		"equal columns":   {blank, shuffled(blank), true},
		"one ring":        {shuffled(rings(40, 40)), shuffled(rings(40, 40)), true},
		"one ring or two": {shuffled(rings(40, 40)), shuffled(rings(40, 20)), false},
	} {
		m := newMatcher(anyOrder(test.gold), test.predicted, len(test.gold[0]), Tolerance)
		if got := m.matchesPermuted(); got != test.want || m.gaveUp() {
			t.Errorf("%s: got %v, gave up %v", name, got, m.gaveUp())
		}
	}
}

func TestDenseNumbers(t *testing.T) {
	const height = 20000
	random := rand.New(rand.NewPCG(5, 6))
	gold := generate(height, 2, func(i, j int) dataset.Value { return 1e9 + 0.005 + float64(i*(j+1))*0.03 })
	predicted := permuted(gold, random.Perm(height), []int{0, 1})
	for _, cells := range predicted {
		cells[0] = cells[0].(float64) * (1 + 1e-12*random.NormFloat64())
	}
	if got := Compare(Strict, resultOf(gold), resultOf(predicted), false); got.Verdict != Match {
		t.Errorf("with noise: %s", got.Reason)
	}
	predicted[0], predicted[1] = gold[0], gold[0]
	predicted[2] = row{gold[0][0], gold[height-1][1]}
	if got := Compare(Strict, resultOf(gold), resultOf(predicted), false); got.Verdict != Mismatch {
		t.Error("a row that is near none of the gold's was accepted")
	}
}

func TestSoftF1(t *testing.T) {
	one, two := int64(1), int64(2)
	for name, test := range map[string]struct {
		gold, predicted []row
		want            float64
	}{
		"both empty":     {nil, nil, 1},
		"one empty":      {[]row{{one}}, nil, 0},
		"swapped rows":   {[]row{{one}, {two}}, []row{{two}, {one}}, 0},
		"repeated cells": {[]row{{one}}, []row{{one, 1.0, one}}, 1},
		"repeated rows":  {[]row{{one}, {two}}, []row{{one}, {1.0}, {two}}, 1},
		"an extra cell":  {[]row{{"a", nil}}, []row{{nil, "a", "b"}}, 0.8},
		"wide rows": {
			generate(1, 100, func(_, j int) dataset.Value { return int64(j / 2) }),
			generate(1, 100, func(_, j int) dataset.Value { return float64(74 - j/2) }), 0.5,
		},
		"a missing row": {[]row{{one}, {two}}, []row{{one}}, 2.0 / 3},
	} {
		if got := softF1(test.gold, test.predicted, 0); math.Abs(got-test.want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func BenchmarkMillionShuffledRows(b *testing.B) {
	random := rand.New(rand.NewPCG(7, 8))
	gold := generate(1_000_000, 3, func(i, j int) dataset.Value { return []dataset.Value{int64(i), random.Float64(), "text"}[j] })
	predicted := permuted(gold, random.Perm(len(gold)), []int{2, 0, 1})
	for b.Loop() {
		if Compare(Strict, resultOf(gold), resultOf(predicted), false).Verdict != Match {
			b.Fatal("no match")
		}
	}
}
