package evaluate

import (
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

// shareOfHits is for values that are 0 or 1.
func shareOfHits(values []float64) Score { return Proportion(int(floats.Sum(values)), len(values)) }

// meanOfPositives is for values from 0 up.
func meanOfPositives(values []float64) Score {
	score, _ := studentMean(values)
	score.Low = max(0, score.Low)
	return score
}

// meanOfShares is for values between 0 and 1.
func meanOfShares(values []float64) Score {
	score := meanOfPositives(values)
	score.High = min(1, score.High)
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

// PairedTTest compares two lists of numbers, which must be of one length.
func PairedTTest(first, second []float64) Comparison {
	var comparison Comparison
	differences := floats.SubTo(make([]float64, len(first)), first, second)
	comparison.Wins = floats.Count(func(difference float64) bool { return difference > 0 }, differences)
	comparison.Losses = floats.Count(func(difference float64) bool { return difference < 0 }, differences)
	comparison.Difference, comparison.P = studentMean(differences)
	return comparison
}

// mcNemarTest is the exact test for values that are 0 or 1.
func mcNemarTest(first, second []float64) Comparison {
	comparison := PairedTTest(first, second)
	comparison.P = 1
	if wins, losses := float64(comparison.Wins), float64(comparison.Losses); wins != losses {
		comparison.P = min(1, 2*distuv.Binomial{N: wins + losses, P: 0.5}.CDF(min(wins, losses)))
	}
	return comparison
}

func fraction(hit bool) float64 {
	if hit {
		return 1
	}
	return 0
}

func harmonicMean(a, b float64) float64 { return ratio(2*a*b, a+b) }

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
