// Package batch is the client's side of the fleet: it submits, watches, steers, stops and fetches batches.
//
// It asks no workflow a query, since only a worker could answer one. All that it knows comes from
// the store, and from the memos and heartbeats that the server keeps.
package batch

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
)

// Fleet is a connection to the server and the store.
type Fleet struct {
	Client client.Client
	Store  *store.Store
}

// Submit starts the batch that b and jobs describe, and returns it complete. If the same jobs were
// submitted under that id before, it returns that batch, and started is false.
func (f Fleet) Submit(ctx context.Context, b job.Batch, jobs []job.Job) (_ job.Batch, started bool, err error) {
	digest := sha256.New()
	fmt.Fprintln(digest, b.TotalBudget.Decimal())
	for _, j := range jobs {
		if err := json.NewEncoder(digest).Encode(j); err != nil {
			return b, false, err
		}
	}
	b.Jobs, b.Digest, b.SubmittedAt = len(jobs), fmt.Sprintf("%x", digest.Sum(nil)[:16]), time.Now().UTC().Truncate(time.Millisecond)
	b.Folder = path.Join(b.ID, b.SubmittedAt.Format("20060102-150405-")+strings.ToLower(rand.Text()[:6]))
	if earlier, err := f.earlier(ctx, b); !flow.IsUnknown(err) {
		return earlier, false, err
	}
	if err := f.Store.PutBatch(ctx, b, jobs); err != nil {
		return b, false, err
	}
	_, err = f.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: flow.BatchID(b.ID), TaskQueue: b.TaskQueue, Memo: map[string]any{flow.BatchMemo: b},
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, flow.BatchWorkflow, flow.BatchState{Batch: b})
	if _, raced := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); raced {
		_ = f.Store.DropBatch(ctx, b) // only tidiness
		b, err = f.earlier(ctx, b)
		return b, false, err
	} else if err != nil {
		return b, false, fmt.Errorf("start the batch: %w; it is safe to submit it again", err)
	}
	return b, true, nil
}

// earlier returns the batch that Temporal knows under b's id.
func (f Fleet) earlier(ctx context.Context, b job.Batch) (job.Batch, error) {
	earlier, _, err := f.describe(ctx, b.ID)
	if err == nil && earlier.Digest != b.Digest {
		err = fmt.Errorf("batch %s was already submitted, with other jobs or another total budget, so nothing was started; choose another id", b.ID)
	}
	return earlier, err
}

func (f Fleet) describe(ctx context.Context, id string) (b job.Batch, _ *workflowservice.DescribeWorkflowExecutionResponse, _ error) {
	described, err := flow.Describe(ctx, f.Client, flow.BatchID(id))
	if err != nil {
		return b, nil, fmt.Errorf("look up batch %s: %w", id, err)
	}
	if !decode(described.GetWorkflowExecutionInfo().GetMemo().GetFields()[flow.BatchMemo], &b) {
		return b, nil, fmt.Errorf("the workflow %s is not a batch; choose another id", flow.BatchID(id))
	}
	return b, described, nil
}

// HasWorkers reports whether any worker has polled a task queue in the last minutes. In doubt it says yes.
func (f Fleet) HasWorkers(ctx context.Context, taskQueue string) bool {
	queue, err := f.Client.DescribeTaskQueue(ctx, taskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err != nil || len(queue.GetPollers()) > 0
}

// Batch is a batch that was submitted. It remembers the results that it has read, and is not safe for concurrent use.
type Batch struct {
	job.Batch
	fleet    Fleet
	listings []job.Listing
	results  []*job.Progress // by the index of the listing
}

// Open finds a batch. One that Temporal has forgotten is read from the store alone.
func (f Fleet) Open(ctx context.Context, id string) (*Batch, error) {
	b, _, err := f.describe(ctx, id)
	if flow.IsUnknown(err) {
		if b, err = f.Store.LatestBatch(ctx, id); errors.Is(err, store.ErrNotFound) {
			err = fmt.Errorf("there is no batch %s; check the id, TEMPORAL_NAMESPACE and %s", id, store.Variable)
		}
	}
	if err != nil {
		return nil, err
	}
	listings, err := f.Store.Listings(ctx, b)
	return &Batch{Batch: b, fleet: f, listings: listings, results: make([]*job.Progress, len(listings))}, err
}

// Find returns the index of the job that has a name.
func (b *Batch) Find(name string) (int, error) {
	for i, listing := range b.listings {
		if strings.EqualFold(listing.Name, name) {
			return i, nil
		}
	}
	return 0, fmt.Errorf("batch %s has no job %q; contractor-fleet status %[1]s lists its jobs", b.ID, name)
}

func decode(payload *common.Payload, value any) bool {
	return payload != nil && converter.GetDefaultDataConverter().FromPayload(payload, value) == nil
}
