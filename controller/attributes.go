package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	temporalclient "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/temporalconn"
)

// registerEvery is how often registering is tried again where it is not allowed.
const registerEvery = time.Minute

var attributeTypes = map[string]enumspb.IndexedValueType{
	contract.KindAttribute:      enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.NamespaceAttribute: enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.NameAttribute:      enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.PhaseAttribute:     enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.ReasonAttribute:    enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.SinceAttribute:     enumspb.INDEXED_VALUE_TYPE_DATETIME,
}

// signaller sends desired states, with search attributes wherever Temporal has them.
type signaller struct {
	temporal temporalconn.Client
	log      logr.Logger

	mu sync.Mutex
	// triedAt is when registering last failed.
	triedAt time.Time
}

// signal offers every attribute with the signal. Temporal refuses the call if it
// lacks one, so a workflow is told that they exist only when they provably do, also
// after the database was emptied.
func (s *signaller) signal(ctx context.Context, desired contract.Desired, options temporalclient.StartWorkflowOptions, input contract.PendingInputs) error {
	err := s.signalWithStart(ctx, desired, options, input, true)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); !refused {
		return err
	}
	if s.register(ctx) && s.signalWithStart(ctx, desired, options, input, true) == nil {
		return nil
	}
	return s.signalWithStart(ctx, desired, options, input, false)
}

func (s *signaller) signalWithStart(ctx context.Context, desired contract.Desired, options temporalclient.StartWorkflowOptions, input contract.PendingInputs, indexed bool) error {
	object := desired.Object
	if desired.Indexed = indexed; indexed {
		keyword := func(name, value string) temporal.SearchAttributeUpdate {
			return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
		}
		options.TypedSearchAttributes = temporal.NewSearchAttributes(
			keyword(contract.KindAttribute, object.Kind), keyword(contract.NamespaceAttribute, object.Namespace), keyword(contract.NameAttribute, object.Name),
			keyword(contract.PhaseAttribute, string(contract.PhaseWaiting)), keyword(contract.ReasonAttribute, string(contract.ReasonNoWorker)),
			temporal.NewSearchAttributeKeyTime(contract.SinceAttribute).ValueSet(time.Now()),
		)
	}
	_, err := s.temporal.SignalWithStartWorkflow(ctx, options.ID, contract.DesiredSignal, desired, options, contract.LifecycleWorkflow, input)
	return err
}

// register adds the attributes that are missing, and reports whether all now exist.
func (s *signaller) register(ctx context.Context) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.triedAt) < registerEvery {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := s.addMissing(ctx)
	if err != nil && ctx.Err() == nil {
		s.triedAt = time.Now()
		s.log.Info("Going on without search attributes; docs/temporal.md says how to register them", "why", err.Error())
	}
	return err == nil
}

func (s *signaller) addMissing(ctx context.Context) error {
	operator, namespace := s.temporal.OperatorService(), s.temporal.Namespace
	known, err := operator.ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	if err != nil {
		return fmt.Errorf("listing them: %w", err)
	}
	missing := map[string]enumspb.IndexedValueType{}
	for name, valueType := range attributeTypes {
		if _, exists := known.GetCustomAttributes()[name]; !exists {
			missing[name] = valueType
		}
	}
	if len(missing) > 0 {
		_, err = operator.AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: missing})
	}
	return err
}
