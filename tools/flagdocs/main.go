// Command flagdocs writes docs/flags.md from the --help of the controller and the worker.
//
// The page's prose, and what it adds to a flag's own help, are in flags.tmpl and notes.yaml.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"text/template"

	"sigs.k8s.io/yaml"
)

var (
	//go:embed flags.tmpl
	pageTemplate string
	//go:embed notes.yaml
	notesYAML []byte
)

// helpEnv is the whole environment of a program that is asked for its help. Some defaults come from variables, so the
// caller's would make the page differ between machines. The worker links the AWS SDK, which is given nothing to reach.
var helpEnv = []string{
	"AWS_ACCESS_KEY_ID=dummy",
	"AWS_SECRET_ACCESS_KEY=dummy",
	"AWS_ENDPOINT_URL=http://127.0.0.1:1",
	"AWS_EC2_METADATA_DISABLED=true",
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "flagdocs:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("give the folder of the programs, and the page to write")
	}
	binDir, pagePath := args[0], args[1]

	var notes map[string]map[string]note
	if err := yaml.UnmarshalStrict(notesYAML, &notes); err != nil {
		return fmt.Errorf("notes.yaml: %w", err)
	}
	tables := map[string][]row{}
	for _, program := range []string{"controller", "worker"} {
		cmd := exec.Command(filepath.Join(binDir, program), "--help")
		cmd.Env = helpEnv
		help, err := cmd.CombinedOutput()
		if err != nil {
			return fmt.Errorf("%s --help: %w\n%s", program, err, help)
		}
		if tables[program], err = table(string(help), notes[program]); err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
	}

	var page bytes.Buffer
	if err := template.Must(template.New("page").Parse(pageTemplate)).Execute(&page, tables); err != nil {
		return err
	}
	return os.WriteFile(pagePath, page.Bytes(), 0o644)
}
