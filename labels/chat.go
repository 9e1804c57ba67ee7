package labels

import "strings"

// A Trainer is a program for reinforcement learning, whose columns a file can have.
type Trainer string

// The trainers.
const (
	// TRL is its GRPOTrainer, which hands every column but the prompt to the reward.
	TRL  Trainer = "trl"
	Verl Trainer = "verl"
)

// A dialogue turns rows into chat messages.
type dialogue struct {
	system    string
	reasoning bool
}

type chatMessage struct {
	Role    string `json:"role" parquet:"role"`
	Content string `json:"content" parquet:"content"`
}

func (d dialogue) opening(row Row) []chatMessage {
	if d.system == "" {
		return []chatMessage{{"user", row.Prompt}}
	}
	return []chatMessage{{"system", d.system}, {"user", row.Prompt}}
}

// answer puts the gold last and in a block of its own, where the scorer looks for it.
func (d dialogue) answer(row Row) string {
	if !d.reasoning {
		return row.SQL
	}
	return joined("\n\n", strings.TrimSpace(row.reasoning), "```sql\n"+strings.TrimSpace(row.SQL)+"\n```")
}

type chatRow struct {
	Messages   []chatMessage `json:"messages"`
	Index      int           `json:"index"`
	DatabaseID string        `json:"db_id"`
	Error      string        `json:"error"`
	Version    int32         `json:"format_version"`
}

// chat gives a row with an error no answer, so that a trainer that reads every row learns no broken gold.
func (d dialogue) chat(row Row) chatRow {
	messages := d.opening(row)
	if row.Error == "" {
		messages = append(messages, chatMessage{"assistant", d.answer(row)})
	}
	return chatRow{messages, row.Index, row.DatabaseID, row.Error, row.Version}
}

// RewardColumns are what a reward needs beside the gold.
type RewardColumns struct {
	Index        int      `json:"index" parquet:"index"`
	DatabaseID   string   `json:"db_id" parquet:"db_id"`
	Alternatives []string `json:"alternatives" parquet:"alternatives,list"`
	// Schema holds the statements of a database that the example carries.
	Schema string `json:"schema" parquet:"schema"`
	Error  string `json:"error" parquet:"error"`
}

func rewardColumns(row Row) RewardColumns {
	return RewardColumns{row.Index, row.DatabaseID, append([]string{}, row.alternatives...), row.statements, row.Error}
}

type trlRow struct {
	Prompt []chatMessage `json:"prompt" parquet:"prompt,list"`
	Gold   string        `json:"gold" parquet:"gold"`
	RewardColumns
}

func (d dialogue) trl(row Row) trlRow { return trlRow{d.opening(row), row.SQL, rewardColumns(row)} }

// row returns as much of a Row as is needed to write the record again.
func (r trlRow) row() Row {
	row := Row{alternatives: r.Alternatives, statements: r.Schema}
	row.Index, row.DatabaseID, row.Error = r.Index, r.DatabaseID, r.Error
	row.Prompt, row.SQL = r.Prompt[len(r.Prompt)-1].Content, r.Gold
	return row
}

type verlRow struct {
	Source  string        `json:"data_source" parquet:"data_source"`
	Prompt  []chatMessage `json:"prompt" parquet:"prompt,list"`
	Ability string        `json:"ability" parquet:"ability"`
	Reward  verlReward    `json:"reward_model" parquet:"reward_model"`
	Extra   RewardColumns `json:"extra_info" parquet:"extra_info"`
}

type verlReward struct {
	Style string `json:"style" parquet:"style"`
	Gold  string `json:"ground_truth" parquet:"ground_truth"`
}

func (r verlRow) row() Row { return trlRow{r.Prompt, r.Reward.Gold, r.Extra}.row() }

func (d dialogue) verl(row Row) verlRow {
	return verlRow{"textsql", d.opening(row), "sql", verlReward{"rule", row.SQL}, rewardColumns(row)}
}
