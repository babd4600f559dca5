package tofu

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/backendonly"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/sealed"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// The CLI pulls and pushes a state only in clear, and encrypts it on its way to the backend. So the functions of this file
// encrypt and decrypt with a local backend, while the module is cut down to its encryption. That needs no init.

// configuresEncryption reports whether the CLI may encrypt the state.
func (e *tofuEngine) configuresEncryption() (bool, error) {
	files, err := e.moduleFiles()
	inModule := slices.ContainsFunc(files, func(file moduleFile) bool {
		parsed, _ := file.parse()
		return slices.ContainsFunc(blocksOf(parsed.Body, hcl.BlockHeaderSchema{Type: "terraform"}), func(block *hcl.Block) bool {
			return len(blocksOf(block.Body, hcl.BlockHeaderSchema{Type: "encryption"})) > 0
		})
	})
	return e.tool.name == tofuopts.OpenTofu && (inModule || e.cli.env["TF_ENCRYPTION"] != ""), err
}

// encrypt returns a state as the CLI would store it, or nil if it would store it in clear.
func (e *tofuEngine) encrypt(ctx context.Context, plain []byte) (encrypted []byte, err error) {
	if configured, err := e.configuresEncryption(); err != nil || !configured {
		return nil, err
	}
	err = e.withLocalBackend(func(env map[string]string, file string) error {
		if _, err := e.cli.readWith(ctx, env, plain, "state", "push", "-no-color", "-lock=false", "-"); err != nil {
			return err
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var stored state
		if err = json.Unmarshal(text, &stored); stored.EncryptedData != "" {
			encrypted = text
		}
		return err
	})
	return encrypted, err
}

// decrypt returns an encrypted state in clear.
func (e *tofuEngine) decrypt(ctx context.Context, encrypted []byte) (plain []byte, err error) {
	err = e.withLocalBackend(func(env map[string]string, file string) (err error) {
		if err = os.WriteFile(file, encrypted, 0o600); err == nil {
			plain, err = e.cli.readWith(ctx, env, nil, "state", "pull", "-no-color")
		}
		return err
	})
	return plain, err
}

// withLocalBackend calls use with the variables for the CLI, and the file that is then its state. The workspace is the job's,
// since the keys may depend on that.
func (e *tofuEngine) withLocalBackend(use func(env map[string]string, file string) error) error {
	env := map[string]string{"TF_WORKSPACE": e.options.Workspace, "TF_DATA_DIR": filepath.Join(e.job.Scratch, "no-backend")}
	folder := e.job.Dir
	if e.options.Workspace != tofuopts.DefaultWorkspace {
		folder = filepath.Join(folder, "terraform.tfstate.d", e.options.Workspace)
	}
	return backendonly.WithOnlyEncryption(e.job.Dir, func() error {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		return use(env, filepath.Join(folder, "terraform.tfstate"))
	})
}

// newKey returns a key for what has the state's values, and that key as the module encrypts it. Both are nil if the state
// is stored in clear.
func (e *tofuEngine) newKey(ctx context.Context) (key *sealed.Key, encrypted []byte, err error) {
	key, plain, err := sealed.NewKey()
	if err == nil {
		encrypted, err = e.encrypt(ctx, plain)
	}
	if encrypted == nil {
		return nil, nil, err
	}
	return key, encrypted, err
}

// openKey decrypts a key from newKey.
func (e *tofuEngine) openKey(ctx context.Context, encrypted []byte) (*sealed.Key, error) {
	plain, err := e.decrypt(ctx, encrypted)
	if err != nil {
		return nil, err
	}
	return sealed.KeyIn(plain)
}
