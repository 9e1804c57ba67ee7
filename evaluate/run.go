// Package evaluate scores predicted SQL against gold SQL: the rules by which
// results are compared, the metrics, their statistics, and the folder that holds
// a run. docs/scoring.md defines each rule and lists the departures from the
// official scorers.
package evaluate

import (
	"textsql/dataset"
	"textsql/evaluate/cause"
	"textsql/evaluate/exactmatch"
)

// A Run is the scores of some systems on one selection of examples.
type Run struct {
	Dataset Dataset `json:"dataset"`
	Rule    Rule    `json:"rule"`
	// RuleVersion rises whenever a change to the rule could change a verdict.
	RuleVersion int `json:"rule_version"`
	// StrictVersion is that of the strict rule, which every run also applies.
	StrictVersion int `json:"strict_version,omitempty"`
	// WitnessVersion rises whenever a change to the witnesses could change a verdict.
	WitnessVersion int `json:"witness_version,omitempty"`
	// Extraction is the step that found the SQL in each reply.
	Extraction Step `json:"extraction,omitzero"`
	// Witnesses is the number of generated databases that a match was also checked on.
	Witnesses int `json:"witnesses,omitempty"`
	// LinkThreshold is the score from which an item counts as linked.
	LinkThreshold float64 `json:"link_threshold"`
	// Shard is zero unless the run covers only a part of the selection.
	Shard      Shard              `json:"shard,omitzero"`
	Provenance dataset.Provenance `json:"provenance"`
	// Warnings are things that a reader of the scores should know.
	Warnings []string   `json:"warnings,omitempty"`
	Systems  []System   `json:"systems"`
	Examples []*Example `json:"-"`

	// spool holds the whole examples and records of a run that keeps them on disk.
	spool *spool
}

// A Step names a piece of logic that scores depend on.
type Step struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
}

// A Dataset identifies the examples of a run.
type Dataset struct {
	// Name is short, such as spider/dev.
	Name      string            `json:"name"`
	Benchmark dataset.Benchmark `json:"benchmark"`
	// Digest and Size describe the selected examples, before any sharding. Runs
	// with equal digests answer the same questions.
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

// A System is one set of predictions scored on one engine.
type System struct {
	Name string `json:"name"`
	// Engine ran the predictions. It is empty if they were scored on text alone.
	Engine dataset.Dialect `json:"engine,omitempty"`
	// Labels are what an experiment attaches, such as method, model and seed.
	Labels map[string]string `json:"labels,omitempty"`
	// Records are parallel to the run's examples.
	Records []Record `json:"-"`
}

// An Example is a question with what is known about its gold.
type Example struct {
	Index        int      `json:"index"`
	ID           string   `json:"id,omitempty"`
	DatabaseID   string   `json:"db_id"`
	Question     string   `json:"question,omitempty"`
	Evidence     string   `json:"evidence,omitempty"`
	Gold         string   `json:"gold"`
	Alternatives []string `json:"alternatives,omitempty"`
	// Turn counts from 1 within a dialogue, and is 0 for a lone question.
	Turn     int  `json:"turn,omitempty"`
	LastTurn bool `json:"last_turn,omitempty"`
	// Earlier holds the questions before it in its dialogue.
	Earlier []string `json:"earlier_questions,omitempty"`
	// Difficulty is the publisher's grade, and Hardness is Spider's level.
	Difficulty string `json:"difficulty,omitempty"`
	Hardness   string `json:"hardness,omitempty"`
	// Features names the SQL constructs that the gold uses.
	Features []string `json:"features,omitempty"`
	// GoldLinks is filled where some system links.
	GoldLinks  []string `json:"gold_links,omitempty"`
	GoldResult *Preview `json:"gold_result,omitempty"`
}

// A Preview is a few rows of a result, for people to read.
type Preview struct {
	Columns []string `json:"columns"`
	// Rows holds each cell as a shortened SQL literal.
	Rows [][]string `json:"rows"`
	// Positions has each row's place in the result, from 0. It is nil for the first rows.
	Positions []int `json:"positions,omitempty"`
	RowCount  int   `json:"row_count"`
	// Ran is the query that gave the rows, where a rule changed it.
	Ran string `json:"ran,omitempty"`
}

// A ComparedRows is the rows that a reason speaks of.
type ComparedRows struct {
	// Gold is the position of the gold among the example's golds.
	Gold       int      `json:"gold,omitempty"`
	GoldResult *Preview `json:"gold_result,omitempty"`
	Result     *Preview `json:"result,omitempty"`
}

// A Verdict is what became of one prediction.
type Verdict string

// The verdicts.
const (
	Match    Verdict = "match"
	Mismatch Verdict = "mismatch"
	// Failed means that the engine gave an error, or that the result passed a cap.
	Failed  Verdict = "error"
	Timeout Verdict = "timeout"
	// Refused means that the prediction is not one read-only query.
	Refused  Verdict = "refused"
	NoAnswer Verdict = "no_answer"
	// GoldError means that no gold runs. It counts as wrong, and is shown apart.
	GoldError Verdict = "gold_error"
)

// Verdicts lists every verdict, in the order of display.
var Verdicts = []Verdict{Match, Mismatch, Failed, Timeout, Refused, NoAnswer, GoldError}

// A Record is the scores of one prediction. A nil score does not apply.
type Record struct {
	Example *Example `json:"-"`

	System     string          `json:"system"`
	Engine     dataset.Dialect `json:"engine,omitempty"`
	Index      int             `json:"index"`
	Prediction string          `json:"prediction"`
	Verdict    Verdict         `json:"verdict"`
	// Reason says why the verdict is not a match.
	Reason string `json:"reason"`
	// Cause is the first part in which a wrong answer differs from the gold. It needs a schema.
	Cause cause.Cause `json:"cause,omitempty"`

	// EX follows the run's rule. Both it and EXStrict are nil without a database.
	EX       *bool `json:"ex"`
	EXStrict *bool `json:"ex_strict"`
	// EXCandidates has EX for each candidate in order, and EXVote for the one with the commonest result.
	EXCandidates []bool `json:"ex_candidates,omitempty"`
	EXVote       *bool  `json:"ex_vote,omitempty"`
	// EXVoteAt has EXVote among the first 1, 2, ... candidates.
	EXVoteAt []bool `json:"ex_vote_at,omitempty"`
	// StrictReason says why strict rejects what the run's rule accepts.
	StrictReason string `json:"strict_reason,omitempty"`
	// StrictGoldError marks a gold that runs under the run's rule, but not under strict.
	StrictGoldError bool `json:"strict_gold_error,omitempty"`
	// TiesUnknown marks a mismatch under strict for which the gold's ties could not be fetched.
	TiesUnknown bool `json:"ties_unknown,omitempty"`
	// Undecided marks a mismatch, under the run's rule or strict, that may be a match: an
	// alternative gold ran out of time, or the search for a pairing of the rows reached its limit.
	Undecided bool `json:"undecided,omitempty"`
	// NewerSQLite marks a match that uses a function which SQLite 3.40 lacks.
	NewerSQLite bool `json:"newer_sqlite,omitempty"`
	// Vacuous marks a match of two empty results.
	Vacuous bool     `json:"vacuous,omitempty"`
	SoftF1  *float64 `json:"soft_f1,omitempty"`
	// TimeRatio is the gold's running time over the prediction's, and 0 for a wrong one.
	TimeRatio *float64 `json:"time_ratio,omitempty"`
	// EXWitness is EX that also holds on every witness database. Counterexample
	// is the SQL that builds the witness on which it does not, and WitnessReason says how.
	EXWitness      *bool  `json:"ex_witness,omitempty"`
	WitnessReason  string `json:"witness_reason,omitempty"`
	Counterexample string `json:"counterexample,omitempty"`

	// InteractionEM and InteractionEX say whether every turn of the record's dialogue has EM, and EX.
	InteractionEM *bool `json:"interaction_em,omitempty"`
	InteractionEX *bool `json:"interaction_ex,omitempty"`

	LFA bool `json:"lfa"`
	// AgainstResult marks a record whose gold is a result and no query, so that LFA does not apply.
	AgainstResult bool `json:"against_result,omitempty"`
	// EM is Spider's exact set match, and EMReason says why it fails.
	EM           *bool                `json:"em,omitempty"`
	EMReason     string               `json:"em_reason,omitempty"`
	EMComponents map[string]Component `json:"em_components,omitempty"`
	// Breakdown holds MIMICSQL's all-or-nothing scores by name.
	Breakdown map[string]bool `json:"breakdown,omitempty"`

	// LinkScores has a score for every item of the schema, or is nil.
	LinkScores map[string]float64 `json:"link_scores,omitempty"`
	// LinkOutcome is nil where LinkScores is, and in the runs of earlier versions.
	*LinkOutcome
	Result *Preview `json:"result,omitempty"`
	// Rows goes with Reason, where Result and the example's GoldResult are not the rows
	// that it speaks of. StrictRows goes with StrictReason, and WitnessRows with WitnessReason.
	Rows        *ComparedRows `json:"rows,omitempty"`
	StrictRows  *ComparedRows `json:"strict_rows,omitempty"`
	WitnessRows *ComparedRows `json:"witness_rows,omitempty"`

	// Cost is that of making the prediction, where its file gives it.
	dataset.Cost
}

// A Component is the outcome of one part of exact set match on one example.
type Component exactmatch.Component
