package evaluate

import (
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"textsql/engine"
	"textsql/internal/progress"
)

// time fills in the time ratios. It runs one query at a time, after all other
// work, so that the queries do not disturb each other's clocks.
func (e *evaluation) time(ctx context.Context, target *target) error {
	bar := progress.New(e.Progress, "timing on "+target.dialect.Title(), len(e.run.Examples))
	defer bar.Close()
	for position, example := range e.run.Examples {
		databases, err := e.openDatabases(ctx, target, example.DatabaseID)
		if err != nil {
			return err
		}
		err = e.timeExample(ctx, databases.predicted, position)
		if databases.close(); err != nil {
			return err
		}
		bar.Add(1)
	}
	return nil
}

func (e *evaluation) timeExample(ctx context.Context, database engine.Database, position int) error {
	judge := e.judge(e.Rule)
	// This first run also warms the caches.
	gold, err := judge.Gold(ctx, database, e.run.Examples[position].golds()...)
	if err != nil {
		return err
	}
	timed := gold.first()
	for _, system := range e.run.Systems {
		record := &system.Records[position]
		if system.Engine != database.Dialect() {
			continue
		}
		if record.TimeRatio = new(0.0); record.Verdict == Match && timed != nil {
			if *record.TimeRatio, err = judge.timeRatio(ctx, database, timed.sql, record.Prediction, e.Timings); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeRatio runs the prediction and the gold in turn, fetch included, and
// returns the gold's time over the prediction's. A run that fails makes it 0.
func (j Judge) timeRatio(ctx context.Context, database engine.Database, gold, predicted string, repeats int) (float64, error) {
	ratios := make([]float64, repeats)
	queries := []string{j.Rule.rewrite(predicted, database.Dialect()), gold}
	for i := range ratios {
		var seconds [2]float64
		for which, sql := range queries {
			start := time.Now()
			execution, err := Judge{Limits: j.Limits}.run(ctx, database, sql)
			if err != nil || execution.failure != nil {
				return 0, err
			}
			seconds[which] = max(time.Since(start), time.Nanosecond).Seconds()
		}
		ratios[i] = seconds[1] / seconds[0]
	}
	return meanWithoutOutliers(ratios), nil
}

// meanWithoutOutliers averages the values within three standard deviations of the mean.
func meanWithoutOutliers(values []float64) float64 {
	mean, deviation := stat.PopMeanStdDev(values, nil)
	var kept []float64
	for _, value := range values {
		if math.Abs(value-mean) < 3*deviation {
			kept = append(kept, value)
		}
	}
	if len(kept) == 0 {
		return mean // the values are all the same
	}
	return stat.Mean(kept, nil)
}
