package tokenizer

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"textsql/internal/testenv"
)

func readTestdata(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{`"NFC"`, `"Nmt"`, `normalizer "Nmt"`},
		{`"pre_tokenizer": {"type": "ByteLevel"`, `"pre_tokenizer": {"type": "UnicodeScripts"`, `pre-tokenizer "UnicodeScripts"`},
		{`"post_processor": {"type": "ByteLevel"`, `"post_processor": {"type": "New"`, `post-processor "New"`},
		{`"decoder": {"type": "ByteLevel"`, `"decoder": {"type": "CTC"`, `decoder "CTC"`},
		{`"BPE"`, `"WordLevel"`, `model "WordLevel"`},
		{`"BPE"`, `"BPE", "dropout": 0.1`, "dropout"},
		{`"a b"`, `"a c"`, "not in the vocabulary"},
		{`"id": 5`, `"id": 99999999999`, "out of range"},
		{`"vocab"`, `"words"`, "no vocabulary"},
		{"]]}", "", "not valid JSON"},
	} {
		_, err := parse([]byte(strings.Replace(readTestdata(t, "tiny.json"), test.from, test.to, 1)))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %s: got %v, want %q", test.to, err, test.want)
		}
	}
}

func TestSpecialTextStaysText(t *testing.T) {
	for id, text := range map[string]string{smolLM: "a<|endoftext|> <|im_end|>", flanT5: "a</s> ＜/s＞", miniLM: "a [SEP]"} {
		tokenizer := load(t, testenv.Model(t, id))
		isControl := func(id int32) bool { return tokenizer.IsSpecial(id) && tokenizer.Token(id) != "<unk>" }
		if !slices.ContainsFunc(tokenizer.Encode(text).IDs, isControl) || slices.ContainsFunc(tokenizer.EncodeText(text).IDs, isControl) {
			t.Errorf("%s: Encode gives %v and EncodeText %v", id, tokenizer.Encode(text).IDs, tokenizer.EncodeText(text).IDs)
		}
	}
}

func TestAppendTextFromManyGoroutines(t *testing.T) {
	tokenizer, err := parse([]byte(readTestdata(t, "tiny.json")))
	if err != nil {
		t.Fatal(err)
	}
	want := Encoding{[]int32{5, 3, 4, 0}, []Span{{0, 5}, {5, 7}, {8, 10}, {10, 11}}}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got := tokenizer.Encode("<end>")
			if tokenizer.AppendText(&got, "ab aba", 5); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	group.Wait()
}

func TestChatFrame(t *testing.T) {
	for _, test := range []struct {
		template, system string
		want             Frame
		wantError        string
	}{
		{"tools", "", Frame{"<|im_start|>system\nStock turn.<|im_end|>\n<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>"}, ""},
		{"tools", "Mine.", Frame{"<|im_start|>system\nMine.<|im_end|>\n<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>"}, ""},
		{"headers", "Mine.", Frame{"<s>[system] 26 Jul 2024 Mine.<end>[user]\n\n", "<end>[assistant]\n\n", "<end>"}, ""},
		{"generation", "", Frame{"Q: ", "\nA: ", "<end>"}, ""},
		{"no-system", "", Frame{"user: ", "<end>\nassistant: ", "<end>"}, ""},
		{"no-system", "Mine.", Frame{}, "System role not supported"},
	} {
		folder := t.TempDir()
		for name, content := range map[string]string{
			"tokenizer.json": readTestdata(t, "tiny.json"), chatTemplateFile: strings.ReplaceAll(readTestdata(t, "chat/"+test.template+".jinja"), "\n", "\r\n"),
			"tokenizer_config.json": `{"bos_token": "<s>", "eos_token": {"content": "<end>"}, "chat_template": "an older one"}`,
		} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		saved := t.TempDir()
		if err := load(t, folder).Save(t.Context(), saved); err != nil {
			t.Fatal(err)
		}
		got, err := load(t, saved).ChatFrame(t.Context(), test.system)
		if got != test.want || (err == nil) != (test.wantError == "") || err != nil && !strings.Contains(err.Error(), test.wantError) {
			t.Errorf("%s with system %q: got %q, %v", test.template, test.system, got, err)
		}
	}
}

func TestPublishedChatFrames(t *testing.T) {
	got, err := load(t, testenv.Model(t, smolLM)).ChatFrame(t.Context(), "Be brief.")
	if want := (Frame{"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_end|>"}); got != want {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := load(t, testenv.Model(t, flanT5)).ChatFrame(t.Context(), ""); !errors.Is(err, ErrNoChatTemplate) {
		t.Errorf("Flan-T5: %v", err)
	}
}

func FuzzEncode(f *testing.F) {
	var tokenizers []*Tokenizer
	for _, id := range []string{smolLM, flanT5, miniLM} {
		tokenizers = append(tokenizers, load(f, testenv.Model(f, id)))
	}
	for _, text := range append(sampleTexts(f)[:30], "cut \xe4\xba \x80\xff\xcc\x81") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, tokenizer := range tokenizers {
			encoding, previous := tokenizer.Encode(text), Span{}
			for _, span := range encoding.Offsets {
				if span.Start < previous.Start || span.End <= span.Start || int(span.End) > len(text) {
					t.Fatalf("%s: offsets %v in %q", tokenizer.repository.Name(), encoding.Offsets, text)
				}
				previous = span
			}
			tokenizer.Decode(encoding.IDs, false)
		}
		// A byte-level vocabulary loses nothing, but SmolLM2's lacks some control and unused bytes.
		lossy := func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r >= 0x40000 }
		if bytewise := tokenizers[0]; utf8.ValidString(text) && !strings.ContainsFunc(text, lossy) {
			if back := bytewise.Decode(bytewise.EncodeText(text).IDs, false); back != text {
				t.Fatalf("%q came back as %q", text, back)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		load(b, testenv.Model(b, smolLM))
	}
}

func BenchmarkAppendText(b *testing.B) {
	tokenizer := load(b, testenv.Model(b, smolLM))
	text := strings.Repeat("CREATE TABLE pet (  pet_id INTEGER, Example: [1, 2]\n  name TEXT, Example: [\"O'Malley\", 'Rex']\n);\n\n", 40)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	var encoding Encoding
	for b.Loop() {
		encoding = Encoding{encoding.IDs[:0], encoding.Offsets[:0]}
		tokenizer.AppendText(&encoding, text, 0)
	}
}
