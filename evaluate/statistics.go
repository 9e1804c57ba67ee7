package evaluate

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// tail is the probability on each side of a 95% interval.
const tail = 0.025

// Proportion returns hits over count with Wilson's interval, which stays right
// for small slices and for scores near 0 or 1.
func Proportion(hits, count int) Score {
	if count == 0 {
		return Score{High: 1}
	}
	z, n := distuv.UnitNormal.Quantile(1-tail), float64(count)
	share := float64(hits) / n
	centre := (share + z*z/(2*n)) / (1 + z*z/n)
	margin := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return Score{share, min(share, max(0, centre-margin)), max(share, min(1, centre+margin)), count}
}

func meanScore(metric Metric, values []float64) Score {
	if metric.allOrNothing() {
		return Proportion(int(floats.Sum(values)), len(values))
	}
	if metric == SoftF1 {
		return meanShare(values)
	}
	score, _ := studentMean(values)
	score.Low = max(0, score.Low)
	return score
}

// meanShare is for values between 0 and 1.
func meanShare(values []float64) Score {
	score, _ := studentMean(values)
	score.Low, score.High = max(0, score.Low), min(1, score.High)
	return score
}

// studentMean returns the mean with Student's interval, and the two-sided
// p-value of its being 0. One value gives no spread, so its interval is a whole unit each way.
func studentMean(values []float64) (Score, float64) {
	mean, deviation := stat.MeanStdDev(values, nil)
	n := float64(len(values))
	switch {
	case n < 2:
		return Score{mean, mean - 1, mean + 1, len(values)}, 1
	case deviation == 0:
		return Score{mean, mean, mean, len(values)}, fraction(mean == 0)
	}
	student, standardError := distuv.StudentsT{Sigma: 1, Nu: n - 1}, stat.StdErr(deviation, n)
	margin := student.Quantile(1-tail) * standardError
	return Score{mean, mean - margin, mean + margin, len(values)}, 2 * student.Survival(math.Abs(mean)/standardError)
}

// A Comparison is a paired test of two systems on the same examples.
type Comparison struct {
	// Difference is the first system's score less the second's.
	Difference Score
	// Wins and Losses count the examples on which the first is better and worse.
	Wins, Losses int
	// P is two-sided: McNemar's exact test for all-or-nothing metrics, else the paired t-test.
	P float64
}

// PairedTest compares two systems' records under a metric that is a mean over examples.
func PairedTest(metric Metric, first, second []Record) (Comparison, error) {
	if len(first) != len(second) {
		return Comparison{}, fmt.Errorf("a paired test needs the same examples, and got %d and %d", len(first), len(second))
	}
	var comparison Comparison
	var differences []float64
	for i := range first {
		if first[i].Index != second[i].Index {
			return Comparison{}, fmt.Errorf("a paired test needs the same examples, and got index %d beside %d", first[i].Index, second[i].Index)
		}
		a, hasFirst := first[i].Value(metric)
		b, hasSecond := second[i].Value(metric)
		if hasFirst && hasSecond {
			differences = append(differences, a-b)
			comparison.Wins += int(fraction(a > b))
			comparison.Losses += int(fraction(a < b))
		}
	}
	if len(differences) == 0 {
		return Comparison{}, fmt.Errorf("the two systems have no example with a value of %s", metric.Title())
	}
	comparison.Difference, comparison.P = studentMean(differences)
	if metric.allOrNothing() {
		comparison.P = mcNemar(comparison.Wins, comparison.Losses)
	}
	return comparison, nil
}

func mcNemar(wins, losses int) float64 {
	if wins == losses {
		return 1
	}
	return min(1, 2*distuv.Binomial{N: float64(wins + losses), P: 0.5}.CDF(float64(min(wins, losses))))
}
