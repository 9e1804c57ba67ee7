package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// postProcessor holds what a file's post-processors do to a single text.
type postProcessor struct {
	before, after            []int32
	trimOffsets, prefixSpace bool
}

func (p *postProcessor) parse(component gjson.Result) error {
	members, err := parseSequence(component, "processors", func(member gjson.Result) ([]gjson.Result, error) {
		return []gjson.Result{member}, nil
	})
	for _, member := range members {
		switch member.Get("type").Str {
		case "RobertaProcessing":
			p.trimOffsets, p.prefixSpace = enabled(member, "trim_offsets"), enabled(member, "add_prefix_space")
			fallthrough
		case "BertProcessing":
			p.before, p.after = []int32{int32(member.Get("cls.1").Int())}, []int32{int32(member.Get("sep.1").Int())}
		case "ByteLevel":
			p.trimOffsets, p.prefixSpace = enabled(member, "trim_offsets"), enabled(member, "add_prefix_space")
		case "TemplateProcessing":
			p.parseTemplate(member)
		default:
			return unsupported("post-processor", member)
		}
	}
	return err
}

func (p *postProcessor) parseTemplate(component gjson.Result) {
	side, specials := &p.before, component.Get("special_tokens").Map()
	for _, piece := range component.Get("single").Array() {
		if piece.Get("Sequence").Exists() {
			side = &p.after
		}
		for _, id := range specials[piece.Get("SpecialToken.id").Str].Get("ids").Array() {
			*side = append(*side, int32(id.Int()))
		}
	}
}

// trimOffsets leaves each token's outer spaces out of its span, for the tokens of input, which start at first.
func (t *Tokenizer) trimOffsets(encoding Encoding, first int, input text) {
	isSpace := func(character rune) bool { return character == byteCharacter(' ') || unicode.IsSpace(character) }
	for i := first; i < len(encoding.IDs); i++ {
		token, span := t.Token(encoding.IDs[i]), &encoding.Offsets[i]
		length := utf8.RuneCountInString(token)
		leading := length - utf8.RuneCountInString(strings.TrimLeftFunc(token, isSpace))
		trailing := length - utf8.RuneCountInString(strings.TrimRightFunc(token, isSpace))
		if leading == 1 && t.processor.prefixSpace && span.Start == input.base {
			leading = 0 // The space that the pre-tokenizer added has no bytes of its own.
		}
		for range leading {
			_, size := utf8.DecodeRuneInString(input.value[span.Start-input.base : span.End-input.base])
			span.Start += int32(size)
		}
		for range trailing {
			_, size := utf8.DecodeLastRuneInString(input.value[span.Start-input.base : span.End-input.base])
			span.End -= int32(size)
		}
	}
}
