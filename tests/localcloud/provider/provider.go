// Package provider is the Pulumi provider of the local cloud. It manages one
// resource type, localcloud:index:Thing, whose outputs are its inputs.
package provider

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"

	"holdfast.dev/holdfast/tests/localcloud"
)

const version = "0.1.0"

//go:embed schema.json
var schema string

type provider struct {
	pulumirpc.UnimplementedResourceProviderServer

	engine pulumirpc.EngineClient
	client atomic.Pointer[localcloud.Client]
}

// New returns an unconfigured provider, which sends its warnings to the engine.
func New(engine pulumirpc.EngineClient) pulumirpc.ResourceProviderServer {
	return &provider{engine: engine}
}

func (*provider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: version}, nil
}

// GetSchema names the package after the program, so that a copy can serve as another plugin.
func (*provider) GetSchema(context.Context, *pulumirpc.GetSchemaRequest) (*pulumirpc.GetSchemaResponse, error) {
	if name, isPlugin := strings.CutPrefix(filepath.Base(os.Args[0]), "pulumi-resource-"); isPlugin {
		return &pulumirpc.GetSchemaResponse{Schema: strings.ReplaceAll(schema, `"localcloud`, `"`+name)}, nil
	}
	return &pulumirpc.GetSchemaResponse{Schema: schema}, nil
}

func (p *provider) Configure(_ context.Context, req *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	config := propertiesOf(req.GetArgs())
	endpoint := cmp.Or(config.text("endpoint"), os.Getenv("LOCALCLOUD_ENDPOINT"))
	if endpoint == "" {
		return nil, errors.New("no endpoint: set the config localcloud:endpoint or the variable LOCALCLOUD_ENDPOINT")
	}
	p.client.Store(localcloud.NewClient(endpoint, cmp.Or(config.text("token"), os.Getenv("LOCALCLOUD_TOKEN"))))
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true}, nil
}

// Cancel leaves the operations in flight alone, as a cloud that has accepted them would.
func (*provider) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

// do performs op on the thing with this ID and these properties.
func (p *provider) do(ctx context.Context, op localcloud.Op, id string, props properties) (localcloud.Thing, error) {
	client := p.client.Load()
	if client == nil {
		return localcloud.Thing{}, errors.New("the provider is not configured")
	}
	req := localcloud.Request{Op: op, Thing: localcloud.Thing{ID: id, Name: props.text(keyName)}}
	if op == localcloud.Create || op == localcloud.Update {
		req.Thing.Value = reveal(props[keyValue])
	}
	if op != localcloud.Read {
		req.DelaySeconds, _ = reveal(props[keyDelay]).(float64)
	}
	thing, err := client.Do(ctx, req)
	if err != nil {
		return localcloud.Thing{}, fmt.Errorf("%s thing: %w", op, err)
	}
	return thing, nil
}
