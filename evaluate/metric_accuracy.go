package evaluate

// The metrics of whether an answer is right.
const (
	EX        Metric = "ex"
	EXStrict  Metric = "ex_strict"
	EXWitness Metric = "ex_witness"
	EM        Metric = "em"
	LFA       Metric = "lfa"
	SoftF1    Metric = "soft_f1"
)

func init() {
	define(Definition{
		Name: EX, Title: "EX", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "execution accuracy, the share of predictions that give the gold's result under the run's rule.",
		value:   func(r *Record) (float64, bool) { return optional(r.EX, fraction) },
	}, Definition{
		Name: EXStrict, Title: "Strict EX", Usual: true, UsesStrictRule: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "the same with both queries run as written, counting repeated rows and the gold's order.",
		value:   func(r *Record) (float64, bool) { return optional(r.EXStrict, fraction) },
	}, Definition{
		Name: EXWitness, Title: "Witness EX", Usual: true, UsesWitnesses: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "EX that also holds on generated witness databases.",
		value:   func(r *Record) (float64, bool) { return optional(r.EXWitness, fraction) },
	}, Definition{
		Name: EM, Title: "EM", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "Spider's exact set match, which compares the clauses and ignores values.",
		value:   func(r *Record) (float64, bool) { return optional(r.EM, fraction) },
	}, Definition{
		Name: LFA, Title: "LFA", Usual: true, interval: shareOfHits, test: mcNemarTest,
		Meaning: "logical form accuracy, the share of predictions that have the gold's tokens.",
		value:   func(r *Record) (float64, bool) { return fraction(r.LFA), !r.AgainstResult },
	}, Definition{
		Name: SoftF1, Title: "Soft F1", interval: meanOfShares, test: PairedTTest,
		Meaning: "BIRD's overlap between the cells of the two results.",
		value: func(r *Record) (float64, bool) {
			return optional(r.SoftF1, func(score float64) float64 { return score })
		},
	})
}
