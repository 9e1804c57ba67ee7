// Package sqlparse scans, parses, resolves and prints SELECT queries in the
// syntax of SQLite, PostgreSQL, MySQL, SQL Server and Oracle.
//
// One tree serves every dialect. It holds meaning rather than spelling: there
// are no nodes for parentheses, and LIMIT, TOP and FETCH FIRST are one field.
package sqlparse

// A Span is a half-open range of bytes in the parsed text. It is zero in a
// node that a program built.
type Span struct{ Start, End int }

// Position returns the span itself, so that every node that embeds one is a Node.
func (s Span) Position() Span { return s }

// A Node is any part of a query.
type Node interface{ Position() Span }

// A Name is an identifier. Its Text is empty where the query has none.
type Name struct {
	Text string
	// Quote is the opening quote, or 0 for a bare name.
	Quote byte
}

// A Query is a body with the clauses that apply to the whole of it.
type Query struct {
	Span
	With      []*CommonTable
	Recursive bool
	Body      Body
	OrderBy   []*Ordering
	Limit     Expression
	Offset    Expression
	// Percent and WithTies qualify Limit.
	Percent, WithTies bool
}

// A CommonTable is one definition of a WITH clause.
type CommonTable struct {
	Span
	Name    Name
	Columns []Name
	Query   *Query
	// Clauses is PostgreSQL's SEARCH and CYCLE, as written, and Added the columns that they add.
	Clauses string
	Added   []Name
	// Used and SelfReferring are set by Resolve, which, like SQLite, does not
	// look into a definition that nothing uses.
	Used, SelfReferring bool
}

// A Body is a *Select, *SetOperation, *Values, or a *Query that has clauses of its own.
type Body interface {
	Node
	body()
}

// A Select is one SELECT block, less its ordering and limit.
type Select struct {
	Span
	Distinct   bool
	DistinctOn []Expression
	Items      []*SelectItem
	From       Source
	Where      Expression
	GroupBy    []Expression
	// Rollup is MySQL's WITH ROLLUP. The standard forms are calls in GroupBy.
	Rollup  bool
	Having  Expression
	Windows []*Window
	// Relations lists the items of From from left to right. Resolve sets it.
	Relations []*Relation
}

// A SelectItem is one entry of a select list.
type SelectItem struct {
	Span
	Expression Expression
	Alias      Name
	// Text is the expression as written, which SQLite takes as the name of an unnamed column.
	Text string
}

// A SetOperator combines two results.
type SetOperator string

// The set operators. Oracle's MINUS is Except.
const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

// A SetOperation is Left Operator [ALL] Right.
type SetOperation struct {
	Span
	Operator    SetOperator
	All         bool
	Left, Right Body
}

// Values is a list of literal rows.
type Values struct {
	Span
	Rows [][]Expression
}

// An Ordering is one key of an ORDER BY.
type Ordering struct {
	Span
	Expression Expression
	Descending bool
	Nulls      NullOrder
}

// A NullOrder says where NULLs sort.
type NullOrder string

// The places for NULL. NullsDefault leaves it to the engine.
const (
	NullsDefault NullOrder = ""
	NullsFirst   NullOrder = "NULLS FIRST"
	NullsLast    NullOrder = "NULLS LAST"
)

// A Source is a *TableName, *DerivedTable, *TableFunction or *Join.
type Source interface {
	Node
	source()
}

// A TableName names a table, a view or a common table.
type TableName struct {
	Span
	Schema, Name, Alias Name
	Columns             []Name
	// Only leaves out the tables that inherit from this one.
	Only bool
	// Partitions is MySQL's PARTITION (names).
	Partitions []Name
	// Sample is the method of a TABLESAMPLE, and Seed what makes it REPEATABLE.
	Sample *Call
	Seed   Expression
	// Relation is set by Resolve.
	Relation *Relation
}

// A DerivedTable is a query in FROM.
type DerivedTable struct {
	Span
	Lateral bool
	Query   *Query
	Alias   Name
	Columns []Name
	// Relation is set by Resolve.
	Relation *Relation
}

// A TableFunction is a call in FROM, such as json_each(x).
type TableFunction struct {
	Span
	Call       *Call
	Ordinality bool
	Alias      Name
	Columns    []Name
	// Types is nil or parallel to Columns, as in AS x(a text).
	Types []string
	// Defined lists the columns that the call itself defines, as JSON_TABLE does.
	Defined []Name
	// Relation is set by Resolve.
	Relation *Relation
}

// A JoinKind is the operator between two sources.
type JoinKind string

// The kinds of join. CROSS APPLY and OUTER APPLY are a CrossJoin and a
// LeftJoin without a condition to a lateral source.
const (
	CommaJoin JoinKind = ","
	InnerJoin JoinKind = "JOIN"
	CrossJoin JoinKind = "CROSS JOIN"
	LeftJoin  JoinKind = "LEFT JOIN"
	RightJoin JoinKind = "RIGHT JOIN"
	FullJoin  JoinKind = "FULL JOIN"
)

// A Join combines two sources. It may have no condition at all.
type Join struct {
	Span
	Kind        JoinKind
	Natural     bool
	Left, Right Source
	On          Expression
	Using       []Name
	// Shared holds the left and right column of each name that USING or
	// NATURAL equates. Resolve sets it.
	Shared [][2]*Column
}

// An Expression is a node that has a value.
type Expression interface {
	Node
	expression()
}

// A Column is a reference to a column, or to an alias in the select list.
type Column struct {
	Span
	Schema, Table, Name Name
	// Target is set by Resolve.
	Target Target
}

// A Star is * or table.* in a select list. For count(*) see Call.
type Star struct {
	Span
	Schema, Table Name
	// Columns is what the star stands for. Resolve sets it.
	Columns []*Column
}

// A LiteralKind is the type of a literal.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral    LiteralKind = iota
	BooleanLiteral             // Value is TRUE or FALSE
	NumberLiteral              // Value is as written, and has no sign
	StringLiteral              // Value has no quotes or escapes
	BlobLiteral                // Value is hexadecimal
)

// A Literal is a constant.
type Literal struct {
	Span
	Kind  LiteralKind
	Value string
}

// A TypedLiteral is a constant such as DATE '2020-01-31'.
type TypedLiteral struct {
	Span
	Type, Value string
}

// An Interval is INTERVAL Value [Unit].
type Interval struct {
	Span
	Value Expression
	Unit  string
}

// A Keyword is a word in the place of a value: CURRENT_DATE, ROWNUM, the unit
// in DATEDIFF(DAY, a, b), or the type in CONVERT(INT, a). Text is upper case.
type Keyword struct {
	Span
	Text string
}

// A Parameter is a placeholder or a variable, as written.
type Parameter struct {
	Span
	Text string
}

// An Operator is the standard spelling of a unary or binary operator. Those
// without a constant here, such as -> or DIV, keep their dialect's spelling.
type Operator string

// The operators that every dialect has in some form.
const (
	Or             Operator = "OR"
	And            Operator = "AND"
	Not            Operator = "NOT"
	Equal          Operator = "="
	NotEqual       Operator = "<>"
	Less           Operator = "<"
	LessOrEqual    Operator = "<="
	Greater        Operator = ">"
	GreaterOrEqual Operator = ">="
	// Is and IsNot compare with NULL as a value: IS NULL, IS NOT DISTINCT FROM, <=>.
	Is          Operator = "IS"
	IsNot       Operator = "IS NOT"
	Add         Operator = "+"
	Subtract    Operator = "-"
	Multiply    Operator = "*"
	Divide      Operator = "/"
	Modulo      Operator = "%"
	Concatenate Operator = "||"
)

// IsComparison reports whether the operator is one of =, <>, <, <=, > and >=.
func (o Operator) IsComparison() bool {
	switch o {
	case Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual:
		return true
	}
	return false
}

// A Unary is Not, Subtract, Add or ~ before an operand.
type Unary struct {
	Span
	Operator Operator
	Operand  Expression
}

// A Binary is Left Operator Right.
type Binary struct {
	Span
	Operator    Operator
	Left, Right Expression
}

// A Like matches a pattern. Operator is LIKE, ILIKE, GLOB, REGEXP, MATCH or SIMILAR TO.
type Like struct {
	Span
	Operator                 string
	Not                      bool
	Operand, Pattern, Escape Expression
}

// A Between is Operand [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	Span
	Not, Symmetric     bool
	Operand, Low, High Expression
}

// An In tests membership of Query or, if that is nil, of List.
type In struct {
	Span
	Not     bool
	Operand Expression
	List    []Expression
	Query   *Query
}

// An Exists is EXISTS (Query).
type Exists struct {
	Span
	Query *Query
}

// A Subquery is a query used as a value.
type Subquery struct {
	Span
	Query *Query
}

// A Quantified is ANY or ALL of a *Subquery or an array, on the right of a comparison.
type Quantified struct {
	Span
	All     bool
	Operand Expression
}

// A Case is CASE [Operand] WHEN ... [ELSE Else] END.
type Case struct {
	Span
	Operand Expression
	Whens   []When
	Else    Expression
}

// A When is one arm of a Case.
type When struct{ Condition, Result Expression }

// A Cast converts Operand to Type, which is upper case, as in DECIMAL(10, 2).
type Cast struct {
	Span
	Operand Expression
	Type    string
	// Try is SQL Server's TRY_CAST.
	Try bool
}

// A Collate is Operand COLLATE Collation.
type Collate struct {
	Span
	Operand   Expression
	Collation Name
}

// An Extract is EXTRACT(Field FROM Operand). Field is upper case.
type Extract struct {
	Span
	Field   string
	Operand Expression
}

// A Call applies a function, an aggregate or a window function.
type Call struct {
	Span
	// Name is upper case, but for a part in quotes. It is empty for the parentheses after AGAINST or MEMBER OF.
	Name      string
	Distinct  bool
	Star      bool
	Arguments []Expression
	// Words is nil or parallel to Arguments. A word that is not empty stands
	// before its argument in place of the comma, as in POSITION(a IN b).
	Words   []string
	OrderBy []*Ordering
	// WithinGroup puts OrderBy in a WITHIN GROUP clause.
	WithinGroup bool
	// Separator is that of MySQL's GROUP_CONCAT.
	Separator Expression
	// Clauses is what follows the arguments and names no column, as written: RETURNING int, or IN BOOLEAN MODE.
	Clauses     string
	IgnoreNulls bool
	Filter      Expression
	Over        *Window
}

// A Window follows OVER, or is defined under Name in a WINDOW clause.
type Window struct {
	Span
	// Base is the named window that this one extends.
	Name, Base  Name
	PartitionBy []Expression
	OrderBy     []*Ordering
	Frame       *Frame
}

// A Frame is Unit BETWEEN Start AND End [EXCLUDE Exclude]. Unit is ROWS, RANGE or GROUPS.
type Frame struct {
	Unit       string
	Start, End Bound
	Exclude    string
}

// A Bound is one end of a frame. Side is PRECEDING or FOLLOWING, unbounded
// where Offset is nil, or CURRENT ROW.
type Bound struct {
	Offset Expression
	Side   string
}

// A Tuple is a row value such as (a, b).
type Tuple struct {
	Span
	Items []Expression
}

// An Array is PostgreSQL's ARRAY[Items].
type Array struct {
	Span
	Items []Expression
}

// A Subscript is Operand[Index], or the Slice Operand[Index:Upper], which may lack either bound.
type Subscript struct {
	Span
	Operand, Index, Upper Expression
	Slice                 bool
}

// A Field is (Operand).Name, a part of a composite value. Without a Name it is all of them.
type Field struct {
	Span
	Operand Expression
	Name    Name
}

func (*Select) body()       {}
func (*SetOperation) body() {}
func (*Values) body()       {}
func (*Query) body()        {}

func (*TableName) source()     {}
func (*DerivedTable) source()  {}
func (*TableFunction) source() {}
func (*Join) source()          {}

func (*Column) expression()       {}
func (*Star) expression()         {}
func (*Literal) expression()      {}
func (*TypedLiteral) expression() {}
func (*Interval) expression()     {}
func (*Keyword) expression()      {}
func (*Parameter) expression()    {}
func (*Unary) expression()        {}
func (*Binary) expression()       {}
func (*Like) expression()         {}
func (*Between) expression()      {}
func (*In) expression()           {}
func (*Exists) expression()       {}
func (*Subquery) expression()     {}
func (*Quantified) expression()   {}
func (*Case) expression()         {}
func (*Cast) expression()         {}
func (*Collate) expression()      {}
func (*Extract) expression()      {}
func (*Call) expression()         {}
func (*Tuple) expression()        {}
func (*Array) expression()        {}
func (*Subscript) expression()    {}
func (*Field) expression()        {}
