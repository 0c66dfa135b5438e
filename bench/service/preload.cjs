/* global window */
const { contextBridge, ipcRenderer } = require('electron');

contextBridge.exposeInMainWorld('relay', (frame) => ipcRenderer.invoke('filter', frame));
ipcRenderer.on('port', ({ ports }) => window.postMessage('port', '*', ports));
