package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

// errGone says that an object does not exist, or has been released.
var errGone = errors.New("the object is gone")

// subject is an object of any served kind, as read at one moment.
type subject struct {
	kind.Object

	kind   kind.Kind
	object client.Object
	ref    contract.ObjectRef
	spec   kind.Spec
	record contract.Record
	// stored is the version of the record as the status has it, which after a restore is another object's.
	stored contract.RecordVersion
	// unreadable says that the record or the releases are damaged, or of a later release, and must
	// not be acted on. recordUnreadable says that it is the record.
	unreadable, recordUnreadable bool
	releases                     rollout.Promotions
}

func newSubject(k kind.Kind, object client.Object) *subject {
	s := &subject{
		Object: k.Adapt(object), kind: k, object: object,
		ref: contract.ObjectRef{Kind: k.Name, Namespace: object.GetNamespace(), Name: object.GetName(), UID: string(object.GetUID())},
	}
	s.spec = s.Spec()
	if lifecycle := s.Lifecycle().Lifecycle; lifecycle == nil {
		s.record = s.Inherit()
		s.inheritRequest()
	} else {
		s.readRecord(lifecycle.Raw)
	}
	var err error
	s.releases, err = rollout.ReadPromotions(s.Lifecycle().Released, s.ref.UID)
	s.unreadable = s.recordUnreadable || err != nil
	return s
}

func (s *subject) readRecord(text []byte) {
	var err error
	if s.record, err = stored.Record(text); err != nil {
		s.record, s.recordUnreadable = claimsOnly(s.record), true
	}
	s.stored = s.record.Version()
	if s.record.UID != s.ref.UID {
		s.record = restored(s.record)
	}
}

// holds reports whether the status has this very record.
func (s *subject) holds(record contract.Record) bool {
	if s.stored != record.Version() {
		return false
	}
	has, _ := json.Marshal(s.record) // Nothing in a record can fail to encode.
	wanted, _ := json.Marshal(record)
	return bytes.Equal(has, wanted)
}

// inheritRequest keeps an annotation that the replaced operator never read from forcing a run.
func (s *subject) inheritRequest() {
	if settled := s.record.Reconciled; settled != nil && s.kind.RequestAnnotation != fluxmeta.ReconcileRequestAnnotation {
		settled.Change.Request.Flux = s.request().Flux
	}
}

func (s *subject) deleting() bool { return s.object.GetDeletionTimestamp() != nil }

// finalized is true of an object that only other controllers' finalizers hold.
func (s *subject) finalized() bool {
	return s.deleting() && !controllerutil.ContainsFinalizer(s.object, s.kind.Finalizer)
}

func (s *subject) annotation(name string) string { return s.object.GetAnnotations()[name] }

func (s *subject) request() contract.ReconcileRequest {
	// A record repeats these values a dozen times.
	bounded := func(name string) string { return strings.ToValidUTF8(contract.Shorten(s.annotation(name), 1024), "") }
	request := contract.ReconcileRequest{Flux: bounded(fluxmeta.ReconcileRequestAnnotation)}
	if s.kind.RequestAnnotation != fluxmeta.ReconcileRequestAnnotation {
		request.Own = bounded(s.kind.RequestAnnotation)
	}
	return request
}

// read returns the named object, or errGone. A ref with no UID matches any.
func (c *controller) read(ctx context.Context, from client.Reader, ref contract.ObjectRef) (*subject, error) {
	k, served := c.kinds[ref.Kind]
	if !served {
		return nil, fmt.Errorf("the kind %s is not served", ref.Kind)
	}
	object := k.New()
	if err := from.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	} else if err != nil {
		return nil, errGone
	}
	s := newSubject(k, object)
	if s.finalized() || ref.UID != "" && ref.UID != s.ref.UID {
		return nil, errGone
	}
	return s, nil
}

// list returns the cached objects, of every kind, that match.
func (c *controller) list(ctx context.Context, options ...client.ListOption) ([]*subject, error) {
	var subjects []*subject
	for _, k := range c.Kinds {
		if _, served := c.kinds[k.Name]; !served {
			continue
		}
		list := k.NewList()
		if err := c.cache.List(ctx, list, options...); err != nil {
			return nil, fmt.Errorf("listing %s objects: %w", k.Name, err)
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			if s := newSubject(k, item.(client.Object)); !s.finalized() { //nolint:forcetypeassert // The list is of the kind's own type.
				subjects = append(subjects, s)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return subjects, nil
}

// named drops the UID, for what concerns whichever object has the name.
func named(ref contract.ObjectRef) contract.ObjectRef {
	ref.UID = ""
	return ref
}
