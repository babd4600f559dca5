package tofu

import (
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// render fills in a ${{ }} template. The data is never read as a template itself.
func render[T any](name, pattern string, data T, options ...string) (string, error) {
	if !strings.Contains(pattern, "${{") {
		return pattern, nil
	}
	return execute(template.New(name).Delims("${{", "}}").Option(options...), pattern, data)
}

func execute[T any](t *template.Template, pattern string, data T) (string, error) {
	var rendered strings.Builder
	t, err := t.Funcs(sprig.TxtFuncMap()).Parse(pattern)
	if err == nil {
		err = t.Execute(&rendered, data)
	}
	return rendered.String(), err
}
