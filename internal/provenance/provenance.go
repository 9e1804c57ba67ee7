// Package provenance records what produced a stored result: the tool's version,
// its options and seed, the SHA-256 of its inputs and the engines' versions.
// It holds no key, no password and no time, so equal runs give equal records.
package provenance

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"textsql/dataset"
	"textsql/internal/version"
)

// New starts a record, taking every secret out of the options.
func New(command string, options map[string]string, seed int64) dataset.Provenance {
	record := dataset.Provenance{Version: version.Version, Command: command, Seed: seed, Options: map[string]string{}}
	for name, value := range options {
		record.Options[name] = WithoutSecrets(name, value)
	}
	return record
}

// WithoutSecrets returns an option's value as it may be stored and shown.
func WithoutSecrets(name, value string) string {
	if isSecretName(name) && value != "" {
		return hidden
	}
	return withoutCredentials(value)
}

const hidden = "(hidden)"

// isSecretName looks at the last word only: api-key is a secret, max-tokens and tokenizer are not.
func isSecretName(name string) bool {
	last := name[strings.LastIndexAny(name, "-_. ")+1:]
	return slices.Contains([]string{"key", "apikey", "password", "secret", "token"}, strings.ToLower(last))
}

var urlStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+]*://`) })

// withoutCredentials keeps only the scheme, host and path of each URL in text,
// since both the login and the query may hold a password.
func withoutCredentials(text string) string {
	starts := urlStart().FindAllStringIndex(text, -1)
	if starts == nil {
		return text
	}
	kept := make([]string, len(starts))
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		address, err := url.Parse(strings.TrimRight(text[start[0]:end], ", "))
		if err != nil || mayMisplacePassword(address) || (i+1 < len(starts) && !strings.ContainsAny(text[end-1:end], ", ")) {
			return hidden
		}
		kept[i] = address.Scheme + "://" + address.Host + address.Path
	}
	return text[:starts[0][0]] + strings.Join(kept, ",")
}

// An @ after the host means that an unescaped character cut a password in two,
// and a semicolon starts JDBC's properties.
func mayMisplacePassword(address *url.URL) bool {
	return strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") ||
		strings.Contains(address.User.Username()+address.Host+address.Path, ";")
}
