package correlate

const SnapshotVersion = snapshotVersion
