package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"example.com/runhost/cmd/contractor-fleet/internal/batch"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness/proc"
)

const (
	defaultTaskQueue = "contractor"
	// longestRedial lets a worker find a restarted server well within a heartbeat timeout.
	longestRedial = 2 * time.Second
)

func (a *app) addTaskQueueFlag(cmd *cobra.Command, queue *string) {
	cmd.Flags().StringVar(queue, "task-queue", cmp.Or(proc.Getenv(a.env, "TEMPORAL_TASK_QUEUE"), defaultTaskQueue),
		"The `name` of the task queue, also read from TEMPORAL_TASK_QUEUE. Give each pool of like workers its own.")
}

// homeFolder returns a folder of the fleet's own in the user's home.
func homeFolder(name string) (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".contractor", "fleet", name), err
}

// withFleet connects to the server and the store for the length of use. sdkLog gets the SDK's own messages.
func (a *app) withFleet(ctx context.Context, sdkLog slog.Handler, use func(batch.Fleet) error) (err error) {
	location := proc.Getenv(a.env, store.Variable)
	if location == "" {
		if location, err = homeFolder("store"); err != nil {
			return fmt.Errorf("%w; name a store with %s", err, store.Variable)
		}
	}
	var fleet batch.Fleet
	if fleet.Store, err = store.Open(ctx, location); err != nil {
		return err
	}
	defer fleet.Store.Close()
	if fleet.Client, err = dial(ctx, sdkLog); err != nil {
		return err
	}
	defer fleet.Client.Close()
	return use(fleet)
}

func dial(ctx context.Context, sdkLog slog.Handler) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("read Temporal's connection settings: %w", err)
	}
	options.Logger = log.NewStructuredLogger(slog.New(sdkLog))
	redial := backoff.DefaultConfig
	redial.BaseDelay, redial.MaxDelay = longestRedial/10, longestRedial
	options.ConnectionOptions.DialOptions = append(options.ConnectionOptions.DialOptions,
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 20 * time.Second}))
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, errors.Join(
			fmt.Errorf("connect to Temporal at %s: %w", cmp.Or(options.HostPort, client.DefaultHostPort), err),
			errors.New("check TEMPORAL_ADDRESS, or start a server here with: temporal server start-dev"))
	}
	return c, nil
}

// withBatch is withFleet for a command about one batch.
func (a *app) withBatch(ctx context.Context, id string, use func(*batch.Batch) error) error {
	if err := checkBatchID(id); err != nil {
		return err
	}
	return a.withFleet(ctx, slog.DiscardHandler, func(fleet batch.Fleet) error {
		b, err := fleet.Open(ctx, id)
		if err != nil {
			return err
		}
		return use(b)
	})
}

func checkBatchID(id string) error {
	if err := job.CheckName(id); err != nil {
		return option.Usagef("that is not a batch's id: %w", err)
	}
	return nil
}
