package evaluate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"textsql/internal/testenv"
)

func TestStatisticsEqualScikitLearnAndSciPy(t *testing.T) {
	python := testenv.Python(t)
	random := rand.New(rand.NewPCG(1, 1))
	var first, second []Record
	var labels []bool
	var scores, firstF1, secondF1 []float64
	for index := range 60 {
		record := Record{Example: &Example{}, Index: index, LinkScores: map[string]float64{}, EX: new(random.Float64() < 0.7), SoftF1: new(random.Float64())}
		for item := range 12 {
			name, gold := fmt.Sprint("t.c", item), random.Float64() < 0.2
			// Tenths make many ties, some of them at the threshold.
			record.LinkScores[name] = math.Round(7*random.Float64()+3*fraction(gold)) / 10
			if gold {
				record.Example.GoldLinks = append(record.Example.GoldLinks, name)
			}
			labels, scores = append(labels, gold), append(scores, record.LinkScores[name])
		}
		first = append(first, record)
		second = append(second, Record{Index: index, EX: new(random.Float64() < 0.5), SoftF1: new(random.Float64())})
		firstF1, secondF1 = append(firstF1, *record.SoftF1), append(secondF1, *second[index].SoftF1)
	}
	summary := (&Run{LinkThreshold: 0.5}).Summarize(first)
	onEX, onF1 := must(PairedTest(EX, first, second)), must(PairedTest(SoftF1, first, second))

	oracle := exec.CommandContext(t.Context(), python, "testdata/statistics_oracle.py")
	oracle.Stderr, oracle.Stdin = os.Stderr, bytes.NewReader(must(json.Marshal(map[string]any{
		"labels": labels, "scores": scores, "threshold": 0.5, "first": firstF1, "second": secondF1,
		"hits": int(math.Round(summary.Scores[EX].Value * 60)), "count": 60, "wins": onEX.Wins, "losses": onEX.Losses,
	})))
	var want map[Metric]float64
	if err := json.Unmarshal(must(oracle.Output()), &want); err != nil {
		t.Fatal(err)
	}
	got := map[Metric]float64{
		"wilson_low": summary.Scores[EX].Low, "wilson_high": summary.Scores[EX].High,
		"mcnemar": onEX.P, "t_test": onF1.P, "difference_low": onF1.Difference.Low,
	}
	for metric, score := range summary.Scores {
		got[metric] = score.Value
		if score.Low > score.Value || score.Value > score.High || score.Low == score.High {
			t.Errorf("%s has the interval %+v", metric, score)
		}
	}
	for name, value := range want {
		if math.Abs(got[name]-value) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, got[name], value)
		}
	}
}

func TestAreasAreUndefinedWithOneClass(t *testing.T) {
	for _, links := range [][]string{nil, {"t.a", "t.b"}} {
		records := []Record{{Example: &Example{GoldLinks: links}, LinkScores: map[string]float64{"t.a": 0.9, "t.b": 0.1}}}
		scores := (&Run{LinkThreshold: 0.5}).Summarize(records).Scores
		for metric, want := range map[Metric]bool{ROCAUC: false, PRAUC: false, LinkPrecision: true} {
			if _, has := scores[metric]; has != want {
				t.Errorf("with the links %v, %s is defined: %v", links, metric, has)
			}
		}
	}
}

func TestEfficiencyScores(t *testing.T) {
	var records []Record
	for _, ratio := range []float64{0, 0.16, 0.25, 0.64, 1, 4} {
		records = append(records, Record{TimeRatio: &ratio})
	}
	scores := new(Run).Summarize(records).Scores
	for metric, want := range map[Metric]float64{
		VES:  (0.4 + 0.5 + 0.8 + 1 + 2) / 6,
		RVES: (0.5 + math.Sqrt(0.5) + math.Sqrt(0.75) + 1 + math.Sqrt(1.25)) / 6,
	} {
		if math.Abs(scores[metric].Value-want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", metric, scores[metric].Value, want)
		}
	}
	steady := slices.Repeat([]float64{2}, 20)
	if equal, spiked := meanWithoutOutliers(steady), meanWithoutOutliers(append(steady, 90)); equal != 2 || spiked != 2 {
		t.Errorf("equal ratios give %v, and with an outlier %v", equal, spiked)
	}
}

func TestSlicesComeInOrder(t *testing.T) {
	var records []Record
	for _, hardness := range []string{"extra", "easy", "", "hard", "medium", "easy"} {
		records = append(records, Record{Example: &Example{Hardness: hardness}})
	}
	var got string
	for _, slice := range SliceBy(ByHardness, records) {
		got += fmt.Sprint(slice.Name, len(slice.Records))
	}
	if got != "easy2medium1hard1extra1" {
		t.Errorf("got %s", got)
	}
}

func TestMeasureLinksOnPlainNumbers(t *testing.T) {
	got := MeasureLinks([]float64{0.1, 0.4, 0.35, 0.8}, []bool{false, false, true, true}, 0.5)
	for metric, want := range map[Metric]float64{LinkPrecision: 1, LinkRecall: 0.5, ROCAUC: 0.75, PRAUC: 5.0 / 6} {
		if math.Abs(got[metric]-want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", metric, got[metric], want)
		}
	}
}
