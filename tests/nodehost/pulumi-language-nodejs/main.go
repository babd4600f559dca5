// Command pulumi-language-nodejs is a Node language host for tests, as no package
// registry has Pulumi's own. It drives the real Node SDK and the real package
// managers. It has no debugger, code generation or plugins written in Node, so it
// must never be on a user's PATH.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

func main() {
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-language-nodejs:", err)
		os.Exit(1)
	}
}

func serve() error {
	flag.String("tracing", "", "ignored")
	flag.Parse()
	h := &host{engine: flag.Arg(0), cancelled: make(chan struct{}, 1)}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if h.engine != "" {
		if err := rpcutil.Healthcheck(ctx, h.engine, 5*time.Minute, stop); err != nil {
			return err
		}
	}
	shutdown := make(chan bool)
	context.AfterFunc(ctx, func() {
		stop() // A second interrupt ends the process at once.
		close(shutdown)
	})
	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Cancel: shutdown,
		Init: func(server *grpc.Server) error {
			pulumirpc.RegisterLanguageRuntimeServer(server, h)
			return nil
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(handle.Port) // Pulumi reads the port from the first line.
	if err := <-handle.Done; !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

type host struct {
	pulumirpc.UnimplementedLanguageRuntimeServer

	// engine is the address of the engine's gRPC server.
	engine    string
	cancelled chan struct{}
}

func (*host) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{}, nil
}

// Cancel interrupts the program.
func (h *host) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	select {
	case h.cancelled <- struct{}{}:
	default:
	}
	return &emptypb.Empty{}, nil
}

// options are the project file's runtime.options.
type options struct {
	TypeScript     bool   `json:"typescript"`
	TSConfig       string `json:"tsconfig"`
	NodeArgs       string `json:"nodeargs"`
	PackageManager string `json:"packagemanager"`
}

func optionsOf(info *pulumirpc.ProgramInfo) (options, error) {
	opts := options{TypeScript: true}
	encoded, err := json.Marshal(info.GetOptions().AsMap())
	if err == nil {
		err = json.Unmarshal(encoded, &opts)
	}
	if err != nil {
		return options{}, fmt.Errorf("invalid runtime options: %w", err)
	}
	return opts, nil
}
