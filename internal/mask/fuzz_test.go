package mask

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzAnySecretIsHiddenInAnyText(f *testing.F) {
	f.Add("a=\"b\\\"c\" https://u:p%4@h/x?token=%zz", "\\ud83d\\u &#x; %4 $${ '\\''\r\n│ QUJD")
	f.Add(`{"a": ["\u0000\u0000\u0000\u0000", 1e400]}`, "\xff\\xff\\377 00ff00ff00")
	f.Fuzz(func(t *testing.T, secret, around string) {
		secret = "<<" + secret + ">>"
		masked := New(secret, secret[2:len(secret)-2]).Hide(around + secret + around)
		assert.Contains(t, masked, Placeholder)
		if !strings.Contains(secret, "[") && !strings.Contains(secret, "]") {
			assert.NotContains(t, masked, secret)
		}
	})
}
