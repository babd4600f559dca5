// Command pulumi-resource-localcloud is the Pulumi provider of the local cloud.
// Pulumi starts it; put it on PATH.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"holdfast.dev/holdfast/tests/localcloud/provider"
)

func main() {
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, "pulumi-resource-localcloud:", err)
		os.Exit(1)
	}
}

func serve() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The engine's address is the last argument. The connection is made when it is first used.
	engine, err := grpc.NewClient(os.Args[len(os.Args)-1], grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer engine.Close()
	handle, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Init: func(server *grpc.Server) error {
			pulumirpc.RegisterResourceProviderServer(server, provider.New(pulumirpc.NewEngineClient(engine)))
			return nil
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(handle.Port) // Pulumi reads the port from the first line.

	select {
	case <-ctx.Done():
		// No graceful stop: it would wait for operations that the cloud holds.
		return nil
	case err := <-handle.Done:
		return err
	}
}
