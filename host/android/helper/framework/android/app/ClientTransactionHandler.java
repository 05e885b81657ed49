package android.app;

public abstract class ClientTransactionHandler {}
