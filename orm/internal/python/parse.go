// Package python parses the part of Python that query code is written in.
//
// The library parsers do not serve: Starlark's lacks imports, with, is, ** and
// chained comparisons, gpython's lacks f-strings and annotations, and either
// alone takes longer than all of the compilation does with this one.
package python

import (
	"fmt"
	"slices"
	"strings"
)

// MaxDepth bounds nested brackets, blocks and prefix operators.
const MaxDepth = 200

// A Fault is the value that Parse, and code that works on its tree, panics with.
type Fault struct {
	Offset  int
	Message string
}

// Fail panics with a Fault at a byte of the code.
func Fail(offset int, format string, arguments ...any) {
	panic(Fault{offset, fmt.Sprintf(format, arguments...)})
}

// A Kind says what a node's Text and Children mean.
type Kind uint8

// The kinds of node, each with its children.
const (
	Name          Kind = iota // also True, False and None
	Number                    // Text is as written
	String                    // Text has no quotes or escapes
	Template                  // an f-string, with its braces
	Attribute                 // object
	Call                      // callee, arguments...
	Keyword                   // the value of the argument Text
	Starred                   // operand; Text is * or **
	Subscript                 // object, index
	Slice                     // start, stop; either may be nil
	Unary                     // operand
	Binary                    // left, right
	Conditional               // condition, then, otherwise (nil for an if without else)
	List                      // items; also a tuple or a set
	Dictionary                // key, value, key, value...
	Comprehension             // target, iterable, item, conditions...
	Block                     // statements
	Assign                    // target, value
	For                       // target, iterable, body
	Import                    // the name bound, then the member if there is one; Text is the module
)

// A Node is an expression or a statement.
type Node struct {
	Kind     Kind
	Offset   int32
	Text     string
	Children []*Node
}

type parser struct {
	scanner
	depth int
	// pending holds the children of unfinished nodes.
	pending []*Node
}

// Parse returns the code as a Block, or panics with a Fault.
// Indentation matters only after a colon, since snippets are often cut from the middle of a program.
func Parse(code string) *Node {
	p := &parser{scanner: scanner{code: code}}
	p.position = len(code) - len(strings.TrimPrefix(code, "\ufeff"))
	p.next()
	return p.block(-1)
}

func (p *parser) node(kind Kind, offset int, text string, children ...*Node) *Node {
	return &Node{kind, int32(offset), text, slices.Clone(children)}
}

func (p *parser) push(child *Node) { p.pending = append(p.pending, child) }

// gather makes a node of the children pushed since pending had the length mark.
func (p *parser) gather(kind Kind, offset, mark int) *Node {
	node := p.node(kind, offset, "", p.pending[mark:]...)
	p.pending = p.pending[:mark]
	return node
}

// at looks at the first byte first, which settles most calls.
func (p *parser) at(symbol string) bool {
	return p.kind == symbolToken && p.text[0] == symbol[0] && (len(p.text) == 1 && len(symbol) == 1 || p.text == symbol)
}

func (p *parser) accept(symbol string) bool {
	if !p.at(symbol) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected("'" + symbol + "'")
	}
}

func (p *parser) unexpected(wanted string) {
	if p.kind <= newlineToken {
		Fail(p.offset, "expected %s, found the end of the line", wanted)
	}
	Fail(p.offset, "expected %s, found '%.40s'", wanted, p.text)
}

func (p *parser) name() string {
	text := p.text
	if p.kind != nameToken {
		p.unexpected("a name")
	}
	p.next()
	return text
}

func (p *parser) descend() {
	p.depth++
	if p.depth > MaxDepth {
		Fail(p.offset, "the code is nested more than %d deep", MaxDepth)
	}
}

// indentation skips blank lines and returns how far the current line is indented, or -1 at the end.
func (p *parser) indentation() int {
	for p.kind == newlineToken {
		p.next()
	}
	if p.kind == endToken {
		return -1
	}
	return p.offset - strings.LastIndexByte(p.code[:p.offset], '\n') - 1
}

// block = { statement }, while lines are indented further than outer.
func (p *parser) block(outer int) *Node {
	mark, offset := len(p.pending), p.offset
	for indent := p.indentation(); indent > outer; indent = p.indentation() {
		p.statement(indent)
	}
	return p.gather(Block, offset, mark)
}

// suite = ":" ( line | NEWLINE block )
func (p *parser) suite(indent int) *Node {
	p.descend()
	defer func() { p.depth-- }()
	p.expect(":")
	if p.kind <= newlineToken {
		if p.indentation() <= indent {
			Fail(p.offset, "expected an indented block")
		}
		return p.block(indent)
	}
	mark, offset := len(p.pending), p.offset
	p.line()
	return p.gather(Block, offset, mark)
}

// statement pushes what one compound statement or line does.
func (p *parser) statement(indent int) {
	offset := p.offset
	switch {
	case p.accept("with"):
		for more := true; more; more = p.accept(",") {
			value := p.expression()
			if p.accept("as") {
				value = p.node(Assign, offset, "", p.atom(), value)
			}
			p.push(value)
		}
		p.push(p.suite(indent))
	case p.accept("for"):
		target := p.targets()
		p.push(p.node(For, offset, "", target, p.expressions(), p.suite(indent)))
	case p.accept("if"):
		p.push(p.branches(indent))
	case p.accept("class"):
		// Models repeat the definitions that they were shown; the schema's own hold.
		p.postfix()
		p.suite(indent)
	default:
		p.line()
	}
}

// branches = expression suite [ "elif" branches | "else" suite ]
func (p *parser) branches(indent int) *Node {
	node := p.node(Conditional, p.offset, "", nil, nil, nil)
	node.Children[0], node.Children[1] = p.expression(), p.suite(indent)
	if p.indentation() == indent {
		if p.accept("elif") {
			node.Children[2] = p.branches(indent)
		} else if p.accept("else") {
			node.Children[2] = p.suite(indent)
		}
	}
	return node
}

// line = simple { ";" simple } NEWLINE
func (p *parser) line() {
	for more := true; more; more = p.accept(";") && p.kind > newlineToken {
		switch {
		case p.accept("pass"):
		case p.at("import") || p.at("from"):
			p.imports()
		default:
			p.assignment()
		}
	}
	if p.kind > newlineToken {
		p.unexpected("the end of the line")
	}
}

// assignment = expressions [ ":" expression ] { "=" expressions } | name operator"=" expressions
func (p *parser) assignment() {
	offset, node := p.offset, p.expressions()
	if p.accept(":") {
		p.expression()
		if !p.at("=") {
			return
		}
	}
	if operator, ok := strings.CutSuffix(p.text, "="); ok && p.kind == symbolToken && precedence(operator) > comparing {
		p.next()
		p.push(p.node(Assign, offset, "", node, p.node(Binary, offset, operator, node, p.expressions())))
		return
	}
	mark := len(p.pending)
	for p.accept("=") {
		p.push(node)
		node = p.expressions()
	}
	for _, target := range p.pending[mark:] {
		node = p.node(Assign, offset, "", target, node)
	}
	p.pending = append(p.pending[:mark], node)
}

// imports = "import" dotted [ "as" name ], ... | "from" dotted "import" ( "*" | name [ "as" name ], ... )
func (p *parser) imports() {
	offset, module := p.offset, ""
	if p.accept("from") {
		module = p.dotted()
	}
	p.expect("import")
	if module != "" && p.accept("*") {
		star := p.node(Name, offset, "*")
		p.push(p.node(Import, offset, module, star, star))
		return
	}
	bracketed := p.accept("(")
	for more := true; more; more = p.accept(",") && !p.at(")") {
		name := p.dotted()
		bound, _, _ := strings.Cut(name, ".")
		if p.accept("as") {
			bound = p.name()
		}
		if module == "" {
			p.push(p.node(Import, offset, name, p.node(Name, offset, bound)))
		} else {
			p.push(p.node(Import, offset, module, p.node(Name, offset, bound), p.node(Name, offset, name)))
		}
	}
	if bracketed {
		p.expect(")")
	}
}

func (p *parser) dotted() string {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}
