package android.app;

public final class UiAutomationConnection extends IUiAutomationConnection.Stub {}
