package python

// Python's operators from the loosest to the tightest. Unlike SQL's AND and
// OR, & and | bind more tightly than comparisons.
const (
	disjoining = iota + 1
	conjoining
	negating
	comparing
	bitOr
	bitXor
	bitAnd
	shifting
	adding
	multiplying
	prefixing
	raising
)

// precedence returns that of a binary operator, or 0.
func precedence(operator string) int {
	switch operator {
	case "or":
		return disjoining
	case "and":
		return conjoining
	case "==", "!=", "<", "<=", ">", ">=", "is", "in", "not":
		return comparing
	case "|":
		return bitOr
	case "^":
		return bitXor
	case "&":
		return bitAnd
	case "<<", ">>":
		return shifting
	case "+", "-":
		return adding
	case "*", "/", "//", "%":
		return multiplying
	case "**":
		return raising
	}
	return 0
}

// expressions = expression { "," expression } [ "," ]
func (p *parser) expressions() *Node {
	offset, first := p.offset, p.expression()
	if !p.at(",") {
		return first
	}
	mark := len(p.pending)
	p.push(first)
	for p.accept(",") && p.kind > newlineToken && !p.at("=") {
		p.push(p.expression())
	}
	return p.gather(List, offset, mark)
}

// expression = binary [ "if" binary "else" expression ]
func (p *parser) expression() *Node {
	node := p.binary(disjoining)
	if offset := p.offset; p.accept("if") {
		condition := p.binary(disjoining)
		p.expect("else")
		return p.node(Conditional, offset, "", condition, node, p.expression())
	}
	return node
}

// binary parses operators that bind at least as tightly as least.
func (p *parser) binary(least int) *Node {
	p.descend()
	left := p.unary()
	var compared *Node
	for p.kind == symbolToken && precedence(p.text) >= least {
		offset, operator, level := p.offset, p.text, precedence(p.text)
		p.next()
		if operator == "not" {
			p.expect("in")
			operator = "not in"
		} else if operator == "is" && p.accept("not") {
			operator = "is not"
		}
		// Only ** groups to the right.
		right := p.binary(min(level+1, raising))
		if level == comparing && compared != nil {
			left = p.node(Binary, offset, "and", left, p.node(Binary, offset, operator, compared, right))
		} else {
			left = p.node(Binary, offset, operator, left, right)
		}
		if level == comparing {
			compared = right
		}
	}
	p.depth--
	return left
}

// unary = ( "not" | "-" | "+" | "~" ) binary | postfix
func (p *parser) unary() *Node {
	offset, operator := p.offset, p.text
	switch {
	case p.kind != symbolToken:
	case p.accept("not"):
		return p.node(Unary, offset, operator, p.binary(negating))
	case p.accept("-"), p.accept("+"), p.accept("~"):
		return p.node(Unary, offset, operator, p.binary(prefixing))
	}
	return p.postfix()
}

// postfix = atom { "." name | "(" items ")" | "[" index "]" }
func (p *parser) postfix() *Node {
	node := p.atom()
	for {
		offset := p.offset
		switch {
		case p.accept("."):
			offset = p.offset
			if p.kind == symbolToken && IsKeyword(p.text) {
				Fail(offset, "'%s' is a Python keyword; write %[1]s_", p.text)
			}
			node = p.node(Attribute, offset, p.name(), node)
		case p.accept("("):
			mark := len(p.pending)
			p.push(node)
			p.items(")")
			node = p.gather(Call, int(node.Offset), mark)
		case p.accept("["):
			node = p.node(Subscript, offset, "", node, p.index())
			p.expect("]")
		default:
			return node
		}
	}
}

// index = expressions | [ expression ] ":" [ expression ]
func (p *parser) index() *Node {
	offset := p.offset
	var start, stop *Node
	if !p.at(":") {
		start = p.expressions()
	}
	if !p.accept(":") {
		return start
	}
	if !p.at("]") {
		stop = p.expression()
	}
	return p.node(Slice, offset, "", start, stop)
}

// items pushes what stands before the closing bracket, and reports whether it held a comma.
func (p *parser) items(closing string) (comma bool) {
	for !p.accept(closing) {
		p.push(p.item())
		if closing == "}" && p.accept(":") {
			key := p.pending[len(p.pending)-1]
			pair := p.node(Dictionary, int(key.Offset), "", key, p.expression())
			p.pending[len(p.pending)-1] = pair
		}
		if p.accept(",") {
			comma = true
		} else if !p.at(closing) {
			p.unexpected("',' or '" + closing + "'")
		}
	}
	return comma
}

// item = ( "*" | "**" | name "=" ) expression | expression [ "for" targets binary { "if" binary } ]
func (p *parser) item() *Node {
	offset, text := p.offset, p.text
	if p.accept("*") || p.accept("**") {
		return p.node(Starred, offset, text, p.expression())
	}
	node := p.expression()
	switch {
	case node.Kind == Name && p.accept("="):
		return p.node(Keyword, offset, node.Text, p.expression())
	case p.at("="):
		Fail(p.offset, "'=' assigns; compare with '=='")
	case p.accept("for"):
		mark := len(p.pending)
		p.push(p.targets())
		p.push(p.binary(disjoining))
		p.push(node)
		for p.accept("if") {
			p.push(p.binary(disjoining))
		}
		return p.gather(Comprehension, offset, mark)
	}
	return node
}

// targets = atom { "," atom } "in"
func (p *parser) targets() *Node {
	mark, offset, node := len(p.pending), p.offset, p.atom()
	if p.at(",") {
		for p.push(node); p.accept(","); {
			p.push(p.atom())
		}
		node = p.gather(List, offset, mark)
	}
	p.expect("in")
	return node
}

func (p *parser) atom() *Node {
	offset, text := p.offset, p.text
	switch {
	case p.kind == nameToken || p.at("None") || p.at("True") || p.at("False"):
		p.next()
		return p.node(Name, offset, text)
	case p.kind == numberToken:
		p.next()
		return p.node(Number, offset, text)
	case p.kind >= stringToken:
		return p.adjacentStrings()
	case p.accept("("):
		return p.display(offset, ")")
	case p.accept("["):
		return p.display(offset, "]")
	case p.accept("{"):
		return p.display(offset, "}")
	case p.kind == symbolToken && IsKeyword(text):
		Fail(offset, "'%s' is not supported here; assign one query to stmt", text)
	}
	p.unexpected("an expression")
	return nil
}

func (p *parser) adjacentStrings() (node *Node) {
	for ; p.kind >= stringToken; p.next() {
		part := p.node(String, p.offset, p.text)
		if p.kind == templateToken {
			part.Kind = Template
		}
		if node != nil {
			part = p.node(Binary, p.offset, "+", node, part)
		}
		node = part
	}
	return node
}

// display parses a list, tuple, set, dictionary, comprehension or bracketed expression.
func (p *parser) display(offset int, closing string) *Node {
	mark := len(p.pending)
	comma := p.items(closing)
	items := p.pending[mark:]
	if len(items) == 1 && !comma && (closing == ")" || items[0].Kind == Comprehension) {
		p.pending = p.pending[:mark]
		return items[0]
	}
	if closing != "}" || len(items) > 0 && items[0].Kind != Dictionary {
		return p.gather(List, offset, mark)
	}
	var entries []*Node
	for _, pair := range items {
		if pair.Kind != Dictionary {
			Fail(int(pair.Offset), "expected key: value")
		}
		entries = append(entries, pair.Children...)
	}
	p.pending = p.pending[:mark]
	return p.node(Dictionary, offset, "", entries...)
}
