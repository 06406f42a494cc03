//! The reason codes. Their numbers and meanings are those of `ReasonCode` in the contract, where each is described.

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        /// Why something is done, left undone, or worth knowing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code {
            $($name = $number,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

codes! {
    // Reasons for operations.
    ScaleOut = 1,
    Replacement = 2,
    Surge = 3,
    ScaleIn = 4,
    Outdated = 5,
    MarkedForDeletion = 6,
    UpdateInPlace = 7,
    RollBack = 8,
    InPlaceContinued = 9,
    ReadinessGate = 10,
    Lifecycle = 11,
    Released = 12,
    Adopted = 13,
    ClaimCreated = 14,
    ClaimRemoved = 15,
    RevisionCreated = 16,
    RevisionReused = 17,
    RevisionPruned = 18,
    Bookkeeping = 19,
    Status = 20,
    SidecarUpgrade = 21,
    HotUpgrade = 22,
    HotUpgradeReset = 23,
    AnnotationsPatched = 24,
    StableGrows = 25,
    WorkloadHeld = 26,
    WorkloadReleased = 27,
    Reservation = 29,
    SubsetAdopted = 30,
    DeletionCost = 31,
    Rescheduled = 32,
    Rebalanced = 33,
    // Reasons for waits.
    ObjectsMissing = 100,
    BudgetSpent = 101,
    SurgeFull = 102,
    PodsUnavailable = 103,
    Partition = 104,
    Paused = 105,
    ManualUpdate = 106,
    NotUpdatable = 107,
    LeftAlone = 108,
    CreationThrottled = 109,
    LifecycleHook = 110,
    GracePeriod = 111,
    DomainInProgress = 112,
    DisruptionBudget = 113,
    Layout = 114,
    OperationFailed = 115,
    OperationLimit = 116,
    DeadlineExceeded = 117,
    SubjectDeleted = 118,
    PodsTerminating = 119,
    StepInProgress = 120,
    StepApproval = 121,
    StepPause = 122,
    WorkloadMissing = 123,
    WorkloadBehind = 124,
    ManagedByRollout = 125,
    Unsupported = 126,
    RolloutDisabled = 127,
    HotUpgradeHandover = 128,
    ReservationsPending = 129,
    SubsetUnschedulable = 130,
    LayoutDrifted = 131,
    // Warnings.
    FieldIgnored = 200,
    RecreateFallback = 201,
    RevisionMissing = 202,
    InputIncomplete = 203,
    CapsTooLow = 204,
    LastStepPartial = 205,
    ObjectInvalid = 206,
    NewPodsOnly = 207,
    // Findings and refusals at admission.
    InjectedLatest = 300,
    InjectedStrictPin = 301,
    InjectedBySelector = 302,
    InjectedByCount = 303,
    InjectedPinned = 304,
    AlreadyAdmitted = 305,
    SelectorMismatch = 306,
    NamespaceMismatch = 307,
    InjectionPaused = 308,
    ReplacedByCanary = 309,
    PodInactive = 310,
    NameClash = 311,
    PinnedRevisionMissing = 312,
    SourceInvalid = 313,
    PlacedInVacancy = 314,
    PlacedAsSurge = 315,
    PlacedByOrdinal = 316,
    NoSubset = 317,
    NotTargeted = 318,
}
