package tokenizer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/nikolalohinski/gonja/v2/nodes"
	"github.com/nikolalohinski/gonja/v2/parser"

	"textsql/model/hub"
)

const chatTemplateFile = "chat_template.jinja"

// ErrNoChatTemplate says that a tokenizer belongs to a model that was not tuned for chat.
var ErrNoChatTemplate = errors.New("the tokenizer has no chat template")

// Frame is what a chat template puts around one exchange, which reads
// BeforeUser, the user's text, BeforeAnswer, the answer, AfterAnswer. Pass its
// parts to Encode and the two texts to EncodeText. It holds any start token, so do not Wrap.
type Frame struct {
	BeforeUser   string
	BeforeAnswer string
	AfterAnswer  string // Ends with the end-of-turn token: white space after that is left off.
}

// ChatFrame renders the chat template. With system empty the template gets no system turn, and may add its own.
func (t *Tokenizer) ChatFrame(ctx context.Context, system string) (Frame, error) {
	source, err := t.chatTemplate(ctx)
	if err != nil {
		return Frame{}, err
	}
	const user, answer = "TEXTSQL-USER-TURN", "TEXTSQL-ANSWER-TURN"
	messages := []map[string]any{{"role": "system", "content": system}, {"role": "user", "content": user}, {"role": "assistant", "content": answer}}
	if system == "" {
		messages = messages[1:]
	}
	rendered, err := render(source, map[string]any{
		"messages": messages, "tools": nil, "add_generation_prompt": false, "strftime_now": fixedDate,
		"bos_token": t.Special("bos_token"), "eos_token": t.Special("eos_token"), "pad_token": t.Special("pad_token"),
		"raise_exception": func(message string) (string, error) { return "", errors.New(message) },
	})
	if err != nil {
		return Frame{}, fmt.Errorf("cannot render the chat template of %s: %w", t.repository.Name(), err)
	}
	beforeUser, rest, _ := strings.Cut(rendered, user)
	beforeAnswer, afterAnswer, found := strings.Cut(rest, answer)
	if !found || strings.Count(rendered, user) != 1 || strings.Count(rendered, answer) != 1 {
		return Frame{}, fmt.Errorf("the chat template of %s does not show the user's turn and then the answer, once each", t.repository.Name())
	}
	return Frame{beforeUser, beforeAnswer, strings.TrimRight(afterAnswer, " \n")}, nil
}

// chatTemplate prefers the template's own file, as transformers does.
func (t *Tokenizer) chatTemplate(ctx context.Context) (string, error) {
	source, err := t.repository.Read(ctx, chatTemplateFile)
	configured := t.config.Get("chat_template")
	if configured.IsArray() {
		configured = configured.Get(`#(name=="default").template`)
	}
	switch {
	case err == nil:
		return string(source), nil
	case configured.Str != "" && ctx.Err() == nil: // A cached tokenizer must work with the Hub out of reach, too.
		return configured.Str, nil
	case errors.Is(err, hub.ErrNotFound):
		return "", fmt.Errorf("%s: %w", t.repository.Name(), ErrNoChatTemplate)
	}
	return "", err
}

// fixedDate stands in for strftime_now, so that prompts are the same on every day. The date is Llama 3's own default.
func fixedDate(format string) string {
	return strings.NewReplacer("%Y", "2024", "%m", "07", "%d", "26", "%b", "Jul", "%B", "July").Replace(format)
}

// A generation is the tag with which transformers marks an answer for training. It changes no text.
type generation struct{ *nodes.Wrapper }

func parseGeneration(body, _ *parser.Parser) (nodes.ControlStructure, error) {
	wrapper, _, err := body.WrapUntil("endgeneration")
	return generation{wrapper}, err
}

func (g generation) Execute(renderer *exec.Renderer, _ *nodes.ControlStructureBlock) error {
	return renderer.ExecuteWrapper(g.Wrapper)
}

// render runs a Jinja template with the options of transformers. It loads from memory, so a template can read no file.
func render(source string, values map[string]any) (rendered string, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	const name = "/chat"
	options := config.New()
	options.TrimBlocks, options.LeftStripBlocks = true, true
	// Jinja reads any line ending as a newline.
	source = strings.ReplaceAll(source, "\r\n", "\n")
	tags := exec.NewControlStructureSet(map[string]parser.ControlStructureParser{"generation": parseGeneration}).Update(builtins.ControlStructures)
	template, err := exec.NewTemplate(name, options, loaders.MustNewMemoryLoader(map[string]string{name: source}), &exec.Environment{
		Context: exec.EmptyContext().Update(builtins.GlobalFunctions).Update(builtins.GlobalVariables),
		Filters: builtins.Filters, Tests: builtins.Tests, ControlStructures: tags, Methods: builtins.Methods,
	})
	if err != nil {
		// The message quotes the whole template.
		return "", errors.New(strings.Replace(err.Error(), source, "...", 1))
	}
	return template.ExecuteToString(exec.NewContext(values))
}
