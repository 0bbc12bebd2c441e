package cluster

import (
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/mirror"
)

// A ReplicationSlot is what a query holds in a PostgreSQL database.
type ReplicationSlot = mirror.Slot

// ReplicationSlots lists those of all queries, and of dropped ones that are yet to be removed. It asks each database.
func (c *Cluster) ReplicationSlots(ctx context.Context) ([]ReplicationSlot, error) {
	return c.dispatcher.Mirrors().Slots(ctx)
}

// ReplicationSlotsOf returns the names of a query's slots. There are none if there is no such query.
func (c *Cluster) ReplicationSlotsOf(name string) []string {
	info, err := c.dispatcher.Job(name)
	if err != nil {
		return nil
	}
	return c.dispatcher.Mirrors().SlotNames(info.Identity)
}
