package dispatcher

import (
	"sync"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// claims keeps sessions out of a table that a job has to itself, and such a job out of a table that a session
// is writing. Neither waits for the other.
type claims struct {
	mu       sync.Mutex
	owners   map[catalog.TableID]string
	sessions map[catalog.TableID]int
}

func newClaims() *claims {
	return &claims{owners: map[catalog.TableID]string{}, sessions: map[catalog.TableID]int{}}
}

func (c *claims) own(id catalog.TableID, query string) (owned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[id] > 0 {
		return false
	}
	c.owners[id] = query
	return true
}

func (c *claims) disown(id catalog.TableID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.owners, id)
}

// enter lets a session in, unless it returns the name of the table's owner.
func (c *claims) enter(id catalog.TableID) (owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if owner = c.owners[id]; owner == "" {
		c.sessions[id]++
	}
	return owner
}

func (c *claims) leave(ids []catalog.TableID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range ids {
		if c.sessions[id]--; c.sessions[id] == 0 {
			delete(c.sessions, id)
		}
	}
}

func tableOwned(desc *catalog.Table, owner string) error {
	return sql.Errorf(sql.ObjectInUse, "cannot change table %q, which is kept by streaming query %q", desc.Name, owner).
		WithDetail(whyExclusive).WithHint("Change the tables that the query reads, or drop the query first.")
}
