package mirror

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/record"
	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/connector"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A mirror is these records. The plan is there from before its slot is made until after that is dropped,
// so no crash can leave a slot that nothing remembers.
//
//	mirror/plan/SLOT        plan
//	mirror/place/SLOT       connector.LSN     how far the tables reach; absent before the snapshot
//	mirror/scratch/SLOT/ID  catalog.TableID   a table that holds part of an unfinished transaction
//	mirror/restored/SLOT    no JSON           see RestoredFlags
const planPrefix = "mirror/plan/"

type plan struct {
	Query    string             `json:"query"`
	Identity string             `json:"identity"`
	Capture  *connector.Capture `json:"capture"`
	// Tables has an entry for each of the capture's, until they are dropped.
	Tables []catalog.TableID `json:"tables,omitempty"`
	// Dropped is when that was.
	Dropped time.Time `json:"dropped,omitzero"`
}

func (p *plan) key() string           { return planPrefix + p.Capture.Slot }
func (p *plan) placeKey() string      { return "mirror/place/" + p.Capture.Slot }
func (p *plan) scratchPrefix() string { return "mirror/scratch/" + p.Capture.Slot + "/" }

// create adds the plan and its empty tables.
func (p *plan) create(tx *store.Tx) error {
	for _, t := range p.Capture.Tables {
		p.Tables = append(p.Tables, tx.CreateTable(textTable(t)).ID)
	}
	return record.Put(tx, p.key(), p, nil)
}

func textTable(t connector.Captured) *catalog.Table {
	desc := &catalog.Table{Kind: catalog.Stored, Key: t.Key}
	for _, c := range t.Columns {
		desc.Columns = append(desc.Columns, catalog.Column{Name: c.Name, Type: types.Of(types.Text)})
	}
	return desc
}

// createScratch commits an empty table that dropScratch will find.
func (p *plan) createScratch(ctx context.Context, s *store.Store, desc *catalog.Table) (*catalog.Table, error) {
	tx := s.Begin()
	defer tx.Abort()
	scratch := tx.CreateTable(desc)
	if err := record.Put(tx, fmt.Sprint(p.scratchPrefix(), scratch.ID), scratch.ID, nil); err != nil {
		return nil, err
	}
	_, err := tx.Commit(ctx)
	return scratch, err
}

func (p *plan) dropScratch(s *store.Store, tx *store.Tx) error {
	view := s.View()
	defer view.Release()
	for _, r := range view.Records(p.scratchPrefix()) {
		var id catalog.TableID
		if err := record.Get(view, r.Key, &id); err != nil {
			return err
		}
		tx.DropTable(id)
		tx.DeleteRecord(r.Key)
	}
	return nil
}

// dropTables returns the plan as it is stored afterwards.
func (p plan) dropTables(ctx context.Context, s *store.Store) (*plan, error) {
	tx := s.Begin()
	defer tx.Abort()
	for _, id := range p.Tables {
		tx.DropTable(id)
	}
	tx.DeleteRecord(p.placeKey())
	p.Tables, p.Dropped = nil, time.Now()
	if err := p.dropScratch(s, tx); err != nil {
		return nil, err
	}
	if err := record.Put(tx, p.key(), &p, nil); err != nil {
		return nil, err
	}
	_, err := tx.Commit(ctx)
	return &p, err
}
