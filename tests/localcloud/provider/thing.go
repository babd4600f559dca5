package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"holdfast.dev/holdfast/tests/localcloud"
)

// The properties of a Thing.
const (
	keyName  = "name"
	keyValue = "value"
	keyDelay = "delaySeconds"
)

// Deprecated begins the values of which the provider warns.
const Deprecated = "deprecated"

func (p *provider) Check(ctx context.Context, req *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	props := propertiesOf(req.GetNews())
	// As real providers do, it makes up a name from the engine's seed, and then keeps it.
	if prefix, generated := strings.CutSuffix(props.text(keyName), "*"); generated {
		name := propertiesOf(req.GetOlds()).text(keyName)
		if !strings.HasPrefix(name, prefix) {
			name = fmt.Sprintf("%s%.4x", prefix, req.GetRandomSeed())
		}
		req.News.Fields[keyName] = structpb.NewStringValue(name)
	}
	if value := props.text(keyValue); strings.HasPrefix(value, Deprecated) {
		warning := &pulumirpc.LogRequest{Severity: pulumirpc.LogSeverity_WARNING, Urn: req.GetUrn(), Message: "Do not use " + value}
		if _, err := p.engine.Log(ctx, warning); err != nil {
			return nil, err
		}
	}
	resp := &pulumirpc.CheckResponse{Inputs: req.GetNews()}
	reject := func(key, reason string) {
		resp.Failures = append(resp.Failures, &pulumirpc.CheckFailure{Property: key, Reason: reason})
	}

	if props.text(keyName) == "" && !isUnknown(props[keyName]) {
		reject(keyName, "must be a string that is not empty")
	}
	if delay := reveal(props[keyDelay]); delay != nil && !isUnknown(delay) {
		if seconds, ok := delay.(float64); !ok || seconds < 0 {
			reject(keyDelay, "must be a number that is not negative")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(props)) {
		if key != keyName && key != keyValue && key != keyDelay {
			reject(key, "is not a property of a Thing")
		}
	}
	return resp, nil
}

func (*provider) Diff(_ context.Context, req *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	olds, news := propertiesOf(req.GetOlds()), propertiesOf(req.GetNews())
	resp := &pulumirpc.DiffResponse{
		Changes:         pulumirpc.DiffResponse_DIFF_NONE,
		DetailedDiff:    map[string]*pulumirpc.PropertyDiff{},
		HasDetailedDiff: true,
	}
	for _, key := range []string{keyName, keyValue, keyDelay} {
		before, after := reveal(olds[key]), reveal(news[key])
		kind := pulumirpc.PropertyDiff_UPDATE
		switch {
		case reflect.DeepEqual(before, after):
			// A value that becomes secret must be rewritten, or the state keeps it in the clear.
			if !hasSecret(news[key]) || hasSecret(olds[key]) {
				continue
			}
		case key == keyName:
			kind = pulumirpc.PropertyDiff_UPDATE_REPLACE
			resp.Replaces = append(resp.Replaces, key)
		case before == nil:
			kind = pulumirpc.PropertyDiff_ADD
		case after == nil:
			kind = pulumirpc.PropertyDiff_DELETE
		}
		resp.Changes = pulumirpc.DiffResponse_DIFF_SOME
		resp.Diffs = append(resp.Diffs, key)
		resp.DetailedDiff[key] = &pulumirpc.PropertyDiff{Kind: kind}
	}
	return resp, nil
}

func (p *provider) Create(ctx context.Context, req *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	if req.GetPreview() {
		return &pulumirpc.CreateResponse{Properties: req.GetProperties()}, nil
	}
	thing, err := p.do(ctx, localcloud.Create, "", propertiesOf(req.GetProperties()))
	if err != nil {
		return nil, err
	}
	return &pulumirpc.CreateResponse{Id: thing.ID, Properties: req.GetProperties()}, nil
}

// Read serves both refresh and import. An answer without an ID means that the thing is gone.
func (p *provider) Read(ctx context.Context, req *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	props := propertiesOf(req.GetProperties())
	thing, err := p.do(ctx, localcloud.Read, req.GetId(), props)
	if errors.Is(err, localcloud.ErrNotFound) {
		return &pulumirpc.ReadResponse{}, nil
	}
	if err != nil {
		return nil, err
	}
	props.observe(keyName, thing.Name)
	props.observe(keyValue, thing.Value)
	state, err := structpb.NewStruct(props)
	if err != nil {
		return nil, fmt.Errorf("encode thing %s: %w", thing.ID, err)
	}
	return &pulumirpc.ReadResponse{Id: thing.ID, Properties: state, Inputs: state}, nil
}

func (p *provider) Update(ctx context.Context, req *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	if !req.GetPreview() {
		if _, err := p.do(ctx, localcloud.Update, req.GetId(), propertiesOf(req.GetNews())); err != nil {
			return nil, err
		}
	}
	return &pulumirpc.UpdateResponse{Properties: req.GetNews()}, nil
}

func (p *provider) Delete(ctx context.Context, req *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	_, err := p.do(ctx, localcloud.Delete, req.GetId(), propertiesOf(req.GetProperties()))
	if err != nil && !errors.Is(err, localcloud.ErrNotFound) {
		return nil, err
	}
	return &emptypb.Empty{}, nil
}
