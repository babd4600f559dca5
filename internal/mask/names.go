package mask

import (
	"regexp"
	"strings"
)

var (
	// CredentialName matches the name of a variable or a field that is likely to hold a credential.
	CredentialName = regexp.MustCompile(`(?i)KEY|SECRET|TOKEN|PASS|PWD$|CREDENTIAL|(^|_)AUTH($|_IDENT)`)

	// plainName matches the names of what is worth nothing to a thief, and is all over plans and errors.
	plainName = regexp.MustCompile(`(?i)(^|[_.-])(region|zone|location|type|kind|mode|sslmode|level|version)$`)
	// settingName matches those that say who or where, and not how to get in.
	settingName = regexp.MustCompile(`(?i)(^|[_.-])(pg|db)?(user|username|email|host|hostname|server|endpoint(_suffix)?|` +
		`domain|port|name|database|catalog|engine|bucket|cluster|` +
		`namespace|env|environment|stage|profile|(project|account|tenant|subscription|org|organization|zone)(_id)?|client_id)$`)
	settingValue = regexp.MustCompile(`^([\w.:@-]{1,253}|https?://[\w.:-]{1,253}/?)$`)
	camelHump    = regexp.MustCompile(`([a-z])([A-Z])`)
)

// secrecyOf judges a value by its name. In doubt it is as secret as what it came with.
func secrecyOf(name, value string, around secrecy) secrecy {
	if CredentialName.MatchString(name) {
		return everywhere
	}
	switch name = camelHump.ReplaceAllString(name, "${1}_$2"); {
	case !settingValue.MatchString(strings.TrimSpace(value)):
	case plainName.MatchString(name):
		return nowhere
	case settingName.MatchString(name):
		return min(around, inText)
	}
	return around
}
