package sourcetree

import "io/fs"

// A source knows two modes, as git does, so that a umask changes no digest.
const (
	PlainMode      = 0o644
	ExecutableMode = 0o755
)

// NormalMode returns the one of the two modes that stands for mode.
func NormalMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return ExecutableMode
	}
	return PlainMode
}
