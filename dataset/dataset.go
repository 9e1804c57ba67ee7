// Package dataset holds the plain types that every other package shares:
// schemas, examples and predictions.
package dataset

// A Benchmark names the family that a question file belongs to. It decides
// defaults such as the scoring rule.
type Benchmark string

// The benchmarks that are known on sight.
const (
	Custom     Benchmark = "custom" // a user's own file
	Spider     Benchmark = "spider" // also Syn, Realistic and DK
	BIRD       Benchmark = "bird"   // also mini-dev
	KaggleDBQA Benchmark = "kaggledbqa"
	MIMICSQL   Benchmark = "mimicsql"
	// Text2SQLData is the layout of the classic sets, such as GeoQuery.
	Text2SQLData Benchmark = "text2sql-data"
	Spider2      Benchmark = "spider2" // Spider 2.0-lite
	SParC        Benchmark = "sparc"
	CoSQL        Benchmark = "cosql"
)

// An Example is a question with its gold SQL.
type Example struct {
	// Index is the position in the whole file, whatever is selected from it.
	Index int
	// ID is the publisher's identifier, if any. It need not be unique.
	ID         string
	DatabaseID string
	Question   string
	Evidence   string
	SQL        string
	// Alternatives are further golds; a match with any gold counts.
	Alternatives []string
	// Difficulty is the publisher's own grade, as in BIRD.
	Difficulty string
	// Turn counts from 1 within a dialogue, and is 0 for a lone question.
	Turn int
	// LastTurn marks the end of a dialogue.
	LastTurn bool
	// Earlier holds the questions of the dialogue's earlier turns. It has none of
	// their golds, which would give a prompt most of the answer.
	Earlier []string
}

// Golds returns SQL followed by its alternatives.
func (e Example) Golds() []string {
	return append([]string{e.SQL}, e.Alternatives...)
}

// A Prediction is one system's answer to the example at Index.
type Prediction struct {
	Index int `json:"index"`
	// SQL is empty when the system gave no answer.
	SQL string `json:"sql"`
	// Candidates are all the answers that were sampled, of which SQL is the chosen one.
	Candidates []string `json:"candidates,omitempty"`
	// LinkScores maps schema items to the probability that the query uses them.
	LinkScores map[string]float64 `json:"link_scores,omitempty"`
	// Links is what a linker kept, where it gives lists and no scores.
	Links *LinkLists `json:"links,omitempty"`
	// ResultFile is a CSV file with the rows of the answer, which then need not be run.
	ResultFile string `json:"-"`
	// Error says why there is no answer, where the system knows.
	Error string `json:"error,omitempty"`
	Cost
}

// LinkLists name the parts of a schema that a linker kept, in its own spelling.
type LinkLists struct {
	Tables []string `json:"tables"`
	// Columns is nil for a linker that keeps whole tables.
	Columns []string `json:"columns,omitzero"`
}

// A Cost is what an answer took, over all of its attempts. Zero means unknown.
type Cost struct {
	PromptTokens     int `json:"prompt_tokens,omitempty"`
	CompletionTokens int `json:"completion_tokens,omitempty"`
	// Seconds is the latency, or for a batch an equal share of it.
	Seconds float64 `json:"seconds,omitempty"`
	// Price is in the currency of whoever made the answer.
	Price float64 `json:"cost,omitempty"`
	// Free marks a Price that is known to be zero.
	Free bool `json:"free,omitempty"`
}

// A System is a named list of predictions, parallel to the selected examples.
type System struct {
	Name        string
	Predictions []Prediction
}
