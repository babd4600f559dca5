package sourcetree

import "io/fs"

// The files of a source have only two modes, as in git, so that a umask changes no digest.
const (
	PlainMode      = 0o644
	ExecutableMode = 0o755
)

// NormalMode returns ExecutableMode if the owner may execute the file, and else PlainMode.
func NormalMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return ExecutableMode
	}
	return PlainMode
}
