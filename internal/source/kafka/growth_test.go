package kafka

import (
	"testing"

	"analyzerd/internal/broker"
)

func TestAForwarderGoesWhereTheGroupHasItsCluster(t *testing.T) {
	f := newFake(t, 4)
	earlier := partition{topic, (broker.HomeOf("prod", 4) + 1) % 4}
	f.write(t, earlier, "prod", forwarded("prod", 1))
	m := f.join(t, testOptions(), newMemory())
	awaitCounts(t, map[string]int64{"prod": 1}, m)
	m.Commit(t.Context(), m.checkpoint().positions)
	eventually(t, "the commit", func() bool { return f.committed(t, earlier.ID) == 1 })

	for _, c := range []struct {
		group        string
		stored, want int
	}{
		{"group", -1, earlier.ID},
		{"group", (earlier.ID + 1) % 4, earlier.ID},
		{"another", (earlier.ID + 1) % 4, (earlier.ID + 1) % 4},
		{"another", 9, broker.HomeOf("prod", 4)},
	} {
		producer := broker.NewProducer(f.connection, topic, "prod")
		producer.Group, producer.Unlisted = c.group, func(err error) { t.Log(err) }
		producer.Prefer(topic, c.stored)
		check(t, producer.Send(t.Context(), forwarded("prod", 1)))
		if _, got := producer.Home(); got != c.want {
			t.Errorf("%+v: sent to partition %d", c, got)
		}
		producer.Close()
	}
}

func TestMembersLearnThatTheyShareACluster(t *testing.T) {
	f := newFake(t, 2)
	members := []*member{f.join(t, testOptions(), newMemory()), f.join(t, testOptions(), newMemory())}
	f.write(t, partition{topic, 0}, "prod", forwarded("prod", 1))
	f.write(t, partition{topic, 1}, "prod", forwarded("prod", 2))
	eventually(t, "both to say so", func() bool {
		for _, m := range members {
			m.Commit(t.Context(), m.checkpoint().positions)
		}
		return members[0].says("Other members") && members[1].says("Other members")
	})
}
