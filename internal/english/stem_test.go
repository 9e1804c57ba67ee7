package english

import (
	"slices"
	"testing"
)

func TestStems(t *testing.T) {
	for text, same := range map[string]string{
		"Countries": "country", "movies": "movie", "addresses": "address", "StuIDs": "stu id", "HTMLFile": "html file", "line_1": "line1", "名字": "名 字",
	} {
		if !slices.Equal(Stems(text), Stems(same)) {
			t.Errorf("%s gives %q, but %s gives %q", text, Stems(text), same, Stems(same))
		}
	}
}
