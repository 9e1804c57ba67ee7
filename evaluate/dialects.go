package evaluate

import "textsql/dataset"

// dialectTraits are the differences between dialects that bear on scores and audits.
type dialectTraits struct {
	// clockWords read the clock here, and could name a column in other dialects.
	clockWords []string
	// readsDayNames tells that a string such as 'today' can be a date.
	readsDayNames bool
	// typesByCell tells that a number can be compared with text, and that a cell always equals its literal.
	typesByCell bool
	// hasWitnesses tells that witness databases can be generated.
	hasWitnesses bool
	// hasNewerFunctions tells that the engine is newer than that of the official scorers.
	hasNewerFunctions bool
}

var traits = map[dataset.Dialect]dialectTraits{
	dataset.SQLite:   {typesByCell: true, hasWitnesses: true, hasNewerFunctions: true},
	dataset.Postgres: {clockWords: []string{"LOCALTIME", "LOCALTIMESTAMP"}, readsDayNames: true},
	dataset.MySQL:    {clockWords: []string{"LOCALTIME", "LOCALTIMESTAMP", "UTC_DATE", "UTC_TIME", "UTC_TIMESTAMP"}},
	dataset.Oracle:   {clockWords: []string{"LOCALTIMESTAMP", "SYSDATE", "SYSTIMESTAMP"}},
}
