package failure

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func numbered(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("<line %d>\n", i+1)
	}
	return text
}

func TestALongErrorKeepsWholeLinesOfItsStartAndItsEnd(t *testing.T) {
	abridged := Abridge(numbered(1000))
	assert.Regexp(t, `^<line 1>\n(<line \d+>\n)+\[… .* …\]\n(<line \d+>\n)+<line 1000>\n$`, abridged)
	assert.Less(t, len(abridged), 3000)

	for _, whole := range []string{numbered(10), strings.Repeat("secret", 1000)} {
		assert.Equal(t, whole, Abridge(whole))
	}
}

func TestAProvisionersErrorGetsBackTheStartThatTheCLIHasCut(t *testing.T) {
	p, printed := Provisioners{}, numbered(2000)
	p.Printed("a.b", "from a provisioner that succeeded")
	p.Succeeded("a.b")
	p.Printed("a.b", `Executing: ["/bin/sh" "-c" "run"]`)
	for line := range strings.Lines(printed) {
		p.Printed("a.b", strings.TrimSpace(line))
	}
	said := "exit status 1. Output: " + printed[len(printed)-8192:]
	assert.Regexp(t, `^exit status 1. Output: <line 1>\n(<line \d+>\n)+\[… .* …\]\n(<line \d+>\n)+<line 2000>\n$`, p.Abridge("a.b", said))
	assert.Equal(t, said, p.Abridge("c.d", said))
}
