package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
)

// ErrInvalid is the error for a name, a cursor or an entry that the archive cannot hold. No retry helps.
var ErrInvalid = errors.New("not valid for the archive")

// Key names one run.
type Key struct {
	// Object's UID is not part of the key, as the run's name tells it from the runs of other objects of that name.
	Object contract.ObjectRef
	// NamespaceUID keeps the run from a later namespace of the same name. It is empty for an orphan record's destroy, and
	// for a run whose namespace is gone. Only administrators see those.
	NamespaceUID string
	Run          string
}

// KeyFor returns the key of an object's run, in the namespace that has the name now. cluster must not be a cache.
func KeyFor(ctx context.Context, cluster client.Reader, object contract.ObjectRef, run string) (Key, error) {
	uid, err := NamespaceUID(ctx, cluster, object.Namespace)
	return Key{Object: object, NamespaceUID: uid, Run: run}, err
}

// NamespaceUID is empty for a namespace that does not exist.
func NamespaceUID(ctx context.Context, cluster client.Reader, name string) (string, error) {
	namespace := &metav1.PartialObjectMetadata{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	if err := cluster.Get(ctx, client.ObjectKey{Name: name}, namespace); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("reading the namespace %s: %w", name, err)
	}
	return string(namespace.UID), nil
}

// StartOf returns the time that a run's name ends in.
func StartOf(run string) (time.Time, error) {
	suffix := run[strings.LastIndexByte(run, '-')+1:]
	millis, err := strconv.ParseUint(suffix, 16, 4*timeDigits)
	if err != nil || suffix == run {
		return time.Time{}, fmt.Errorf("%w: %.80q is not the name of a run", ErrInvalid, run)
	}
	return time.UnixMilli(int64(millis)).UTC(), nil
}

const (
	// timeDigits is the width of a time in keys: Unix milliseconds in hexadecimal, which sort as text.
	timeDigits = 11
	// maxName leaves a runID short enough to be a file's name.
	maxName = 80
)

// No part of a runID can contain a slash or an underscore, or begin with a dot.
const (
	namespacePattern = `[a-z0-9][a-z0-9-]{0,62}`
	namePattern      = `[a-z0-9][a-z0-9.-]{0,79}`
	tenantPattern    = `(` + namespacePattern + `)_([A-Za-z0-9-]{0,40})`
	idPattern        = `([0-9a-f]{11})_` + tenantPattern + `_([A-Za-z]{1,30})_(` + namePattern + `)_[0-9a-f]{8}`
)

var (
	validID        = onFirstUse(`^` + idPattern + `$`)
	validNamespace = onFirstUse(`^` + namespacePattern + `$`)
	validName      = onFirstUse(`^` + namePattern + `$`)
)

// onFirstUse spares every runner, which is the worker's binary, the time that patterns with long repeats take to compile.
func onFirstUse(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// runID is a key as one part of a path. Ids sort by their runs' starts, and have all that a listing filters by.
type runID struct {
	text                                string
	start                               time.Time
	namespace, namespaceUID, kind, name string
}

func (k Key) id() (runID, error) {
	start, err := StartOf(k.Run)
	if err != nil {
		return runID{}, err
	}
	o := k.Object
	id, ok := parseID(strings.Join([]string{hexTime(start), o.Namespace, k.NamespaceUID, o.Kind, shortName(o.Name), runDigest(k.Run)}, "_"))
	if !ok {
		return runID{}, fmt.Errorf("%w: %.400q is not the name of an object", ErrInvalid, o)
	}
	return id, nil
}

func parseID(text string) (runID, bool) {
	parts := validID().FindStringSubmatch(text)
	if parts == nil {
		return runID{}, false
	}
	return runID{text: text, start: parseHexTime(parts[1]), namespace: parts[2], namespaceUID: parts[3], kind: parts[4], name: parts[5]}, true
}

func shortName(name string) string { return contract.Shorten(name, maxName) }

func runDigest(run string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(run))) }

func hexTime(t time.Time) string { return fmt.Sprintf("%0*x", timeDigits, max(t.UnixMilli(), 0)) }

// parseHexTime is for text that a pattern has matched.
func parseHexTime(text string) time.Time {
	millis, _ := strconv.ParseInt(text, 16, 64)
	return time.UnixMilli(millis).UTC()
}
