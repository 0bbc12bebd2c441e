package server_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

// The two halves of a transfer take different routes to the join, yet no read may see one without the other.
func TestTransfersAlwaysBalance(t *testing.T) {
	const writers, transfers, accounts = 3, 40, 7
	running := startServer(t, server.Config{})
	reader := connect(t, running)
	reader.run("CREATE TABLE entries (transfer INT, account INT, amount INT)")
	reader.run(`CREATE STREAMING QUERY balances WITH (parallelism = 3, checkpoint_interval = '10 ms') AS
		SELECT account, coalesce(credit, 0) - coalesce(debit, 0) AS balance
		FROM (SELECT account, sum(amount) AS credit FROM entries WHERE amount > 0 GROUP BY account) credits
		FULL JOIN (SELECT account, sum(-amount) AS debit FROM entries WHERE amount < 0 GROUP BY account) debits USING (account)`)

	var writing sync.WaitGroup
	defer writing.Wait()
	finished := make(chan struct{}, writers)
	for w := range writers {
		writer, random := connect(t, running), rand.New(rand.NewPCG(uint64(w), 0))
		writing.Go(func() {
			defer func() { finished <- struct{}{} }()
			for i := range transfers {
				amount, earlier := 1+random.IntN(100), random.IntN(i+1)*writers+w
				statements := []string{
					fmt.Sprintf("INSERT INTO entries VALUES (%d, %d, %d), (%[1]d, %[4]d, -%[3]d)",
						i*writers+w, random.IntN(accounts), amount, random.IntN(accounts)),
					fmt.Sprintf("UPDATE entries SET amount = -amount, account = (account + 1) %% %d WHERE transfer = %d", accounts, earlier),
					fmt.Sprintf("DELETE FROM entries WHERE transfer = %d", earlier),
				}
				for _, statement := range statements[:1+random.IntN(len(statements))] {
					if _, err := writer.try(statement); err != nil {
						t.Errorf("%s\nfailed: %v", statement, err)
						return
					}
				}
			}
		})
	}
	for len(finished) < writers {
		reader.expect("SELECT coalesce(sum(balance), 0), count(*) - count(DISTINCT account) FROM balances", "0|0")
	}
	reader.run("FLUSH")
	reader.expect("SELECT * FROM balances ORDER BY account", reader.run("SELECT account, sum(amount) FROM entries GROUP BY account ORDER BY account"))
}
